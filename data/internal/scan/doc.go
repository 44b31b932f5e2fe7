// Package scan is what the formats of text files share. [Open] reads a file once,
// cuts it into chunks and caches that index. A [File] then loads any chunk alone.
//
// A [Format] supplies the syntax. It runs a [Pass], which studies blocks of whole
// records on several processors and merges the results in order, and it tells the
// [Indexer] where each sequence begins. Formats are called by the block and by
// the chunk, never by the row.
package scan
