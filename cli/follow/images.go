package follow

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// droppedPaths reads what a terminal types when files are dropped on it: absolute
// paths, as they are, quoted for a shell or as file URLs. It returns nil for any other text.
func droppedPaths(text string) []string {
	const longest = 16 << 10
	text = strings.TrimSpace(text)
	isFile := func(path string) bool {
		info, err := os.Stat(path)
		return filepath.IsAbs(path) && err == nil && info.Mode().IsRegular()
	}
	if len(text) > longest {
		return nil
	}
	if bare := strings.Trim(text, `"`); isFile(bare) {
		return []string{bare}
	}
	paths, _ := shell.Fields(text, func(string) string { return "" }) // it runs no command, and fails on one
	for i, path := range paths {
		if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
			paths[i] = filepath.FromSlash(u.Path)
		}
		if !isFile(paths[i]) {
			return nil
		}
	}
	return paths
}

// attachDropped attaches a paste that is nothing but the paths of images, and reports whether it was.
func (c *conversation) attachDropped(text string) bool {
	if before := c.editor.Before(); strings.HasPrefix(before, "!") || strings.HasPrefix(before, "/") {
		return false // the command wants the path itself
	}
	var images []event.Block
	for _, path := range droppedPaths(text) {
		if !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
			return false
		}
		block, err := Attachment(path)
		if err != nil || block.Type != event.BlockImage {
			return false
		}
		images = append(images, block)
	}
	c.attachments = append(c.attachments, images...)
	return len(images) > 0
}

// pasteImage attaches the image on the clipboard, which a terminal's own paste cannot deliver.
func (c *conversation) pasteImage() {
	queue(c.display, func() (event.Block, error) { return clipboardImage(c.ctx) }, orComplain(c.display, func(image event.Block) {
		c.attachments = append(c.attachments, image)
	}))
}

// clipboardCommand returns the command that writes the clipboard's image to its output.
func clipboardCommand() []string {
	switch {
	case runtime.GOOS == "darwin":
		return []string{"osascript", "-l", "JavaScript", "-e", `ObjC.import("AppKit");
			const tiff = $.NSImage.alloc.initWithPasteboard($.NSPasteboard.generalPasteboard).TIFFRepresentation;
			const png = $.NSBitmapImageRep.imageRepWithData(tiff).representationUsingTypeProperties($.NSBitmapImageFileTypePNG, $({}));
			$.NSFileHandle.fileHandleWithStandardOutput.writeData(png)`}
	case runtime.GOOS == "windows", os.Getenv("WSL_DISTRO_NAME") != "":
		return []string{"powershell.exe", "-NoProfile", "-Command", `$png = New-Object IO.MemoryStream; ` +
			`(Get-Clipboard -Format Image).Save($png, [Drawing.Imaging.ImageFormat]::Png); $png.WriteTo([Console]::OpenStandardOutput())`}
	case os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"wl-paste", "--type", "image/png"}
	}
	return []string{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"}
}

func clipboardImage(ctx context.Context) (event.Block, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	words := clipboardCommand()
	data, err := exec.CommandContext(ctx, words[0], words[1:]...).Output()
	if errors.Is(err, exec.ErrNotFound) {
		return event.Block{}, fmt.Errorf("pasting an image needs %s; you can also drop the file here, or /attach it", words[0])
	}
	image := wire.Attachment("clipboard.png", data)
	if err != nil || image.Type != event.BlockImage {
		return event.Block{}, errors.New("the clipboard holds no image")
	}
	return image, nil
}
