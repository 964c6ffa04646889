// Package migrations embeds the goose migrations of the event log. A released
// migration never changes; a new format is a new file and a new Latest.
package migrations

import "embed"

// Latest is the number of the newest migration: the format that this build writes.
const Latest = 2

// Files holds the migrations.
//
//go:embed *.sql
var Files embed.FS
