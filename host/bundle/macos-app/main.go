// Command macos-app lays out the macOS app bundle around a built program:
//
//	macos-app PROGRAM APP
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"taskhost/host/bundle"
)

const plist = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>CFBundleIdentifier</key><string>%s</string>
	<key>CFBundleExecutable</key><string>%s</string>
	<key>CFBundleName</key><string>%[2]s</string>
	<key>CFBundlePackageType</key><string>%s</string>
	<key>CFBundleInfoDictionaryVersion</key><string>6.0</string>
	<key>CFBundleVersion</key><string>1</string>
	%s
</dict>
</plist>
`

const (
	// The desktop's window belongs to a browser, so the app itself has no place in the Dock.
	appKeys = `<key>LSUIElement</key><true/>`
	// Agents keep their logins in the keychain, which only the person's own session reaches.
	serviceKeys = `<key>XPCService</key>
	<dict>
		<key>ServiceType</key><string>Application</string>
		<key>JoinExistingSession</key><true/>
	</dict>`
)

func main() {
	err := errors.New("usage: macos-app PROGRAM APP")
	if len(os.Args) == 3 {
		err = layOut(os.Args[1], os.Args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func layOut(program, app string) error {
	code, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	write := func(root, id, executable, kind, keys string) error {
		contents := filepath.Join(root, "Contents")
		return errors.Join(
			os.MkdirAll(filepath.Join(contents, "MacOS"), 0o755),
			os.WriteFile(filepath.Join(contents, "MacOS", executable), code, 0o755),
			os.WriteFile(filepath.Join(contents, "Info.plist"), fmt.Appendf(nil, plist, id, executable, kind, keys), 0o644),
		)
	}
	return errors.Join(
		write(app, bundle.ID, bundle.Executable, "APPL", appKeys),
		write(filepath.Join(app, bundle.Service), bundle.ServiceID, bundle.ServiceExecutable, "XPC!", serviceKeys),
	)
}
