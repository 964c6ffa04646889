// Package nsxpc is the frame pipe of the macOS app bundle. All of it is behind
// the build tag nsxpc, which needs cgo; in any other build [Main] does nothing.
package nsxpc
