// Package model is what the built-in engine knows of a model, whoever serves it.
//
// Each API is a [Format] in a package below this one, and package provider
// sends their requests.
//
// Invariants:
//
//   - Encoding is pure: the same [Request] and entries give the same [Body], with
//     no clock or randomness. A longer conversation repeats a shorter one's
//     messages unchanged, so providers can cache the prefix.
//   - Nothing here retries. An [*Error] says whether the caller may.
//   - What is known of particular models and providers is in the two facts files, with its source.
//   - Every string that comes out is valid UTF-8.
//   - A reply that did not arrive whole is an error and has no tool calls.
package model
