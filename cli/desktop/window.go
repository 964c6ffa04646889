package desktop

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// OpenWindow shows an address as an app window of a Chromium-family browser,
// or else in the default browser. The browser is handed an owner-only file
// that leads to the address, since other users can read its command line.
// The file is removed when ctx ends; the function returns then, or when the
// browser fails.
func OpenWindow(ctx context.Context, address string) error {
	return openWith(ctx, appBrowser(), address)
}

// OpenPage is like [OpenWindow], but always uses the default browser.
func OpenPage(ctx context.Context, address string) error { return openWith(ctx, "", address) }

func openWith(ctx context.Context, program, address string) error {
	launcher, err := os.CreateTemp(launcherFolder(program), "taskhost-*.html")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(launcher.Name()) }()
	_, err = fmt.Fprintf(launcher, `<!doctype html><title>taskhost</title><meta name="color-scheme" content="light dark">`+
		`<meta http-equiv="refresh" content="0;url=%s">`, html.EscapeString(address))
	if err := errors.Join(err, launcher.Close()); err != nil {
		return err
	}
	file := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(launcher.Name()), "/")}).String()

	var browser *exec.Cmd
	switch {
	case program != "":
		browser = exec.Command(program, "--app="+file, "--no-first-run", "--no-default-browser-check")
	case runtime.GOOS == "darwin":
		browser = exec.Command("open", file)
	case runtime.GOOS == "windows":
		browser = exec.Command("rundll32", "url.dll,FileProtocolHandler", file)
	default:
		browser = exec.Command("xdg-open", file)
	}
	// The browser may go on to hold the person's other windows, so it outlives the desktop and its terminal.
	browser.SysProcAttr = detached()
	if err := browser.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- browser.Wait() }()
	select {
	case err := <-exited:
		if err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(browser.Path), err)
		}
		<-ctx.Done()
	case <-ctx.Done():
	}
	return nil
}

// launcherFolder returns where the browser can read a file: a snap sees only its own temporary folder.
func launcherFolder(program string) string {
	home, _ := os.UserHomeDir()
	for _, snap := range []string{"chromium", "brave", "firefox"} {
		folder := filepath.Join(home, "snap", snap, "common")
		if _, err := os.Stat(folder); err == nil && (strings.Contains(program, snap) || program == "" && snap == "firefox") {
			return folder
		}
	}
	return os.TempDir()
}

// appBrowser finds a browser that has app windows, or returns "".
func appBrowser() string {
	programs := []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "brave-browser", "brave", "microsoft-edge", "vivaldi"}
	switch runtime.GOOS {
	case "darwin":
		for _, name := range []string{"Google Chrome", "Chromium", "Brave Browser", "Microsoft Edge", "Vivaldi"} {
			programs = append(programs, "/Applications/"+name+".app/Contents/MacOS/"+name)
		}
	case "windows":
		for _, name := range []string{`Google\Chrome\Application\chrome.exe`, `BraveSoftware\Brave-Browser\Application\brave.exe`, `Microsoft\Edge\Application\msedge.exe`} {
			for _, root := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				programs = append(programs, filepath.Join(os.Getenv(root), name))
			}
		}
	}
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	return ""
}
