package datafile

import (
	"archive/zip"

	"github.com/reprise-ml/reprise/internal/errs/advice"
)

// CheckUnpacked refuses members that claim more than limit bytes together. Package
// zip holds each to its claim.
func CheckUnpacked(members []*zip.File, limit int64, fix advice.Fix) error {
	left := uint64(max(limit, 0))
	for _, member := range members {
		if member.UncompressedSize64 > left {
			return PastLimit(fix, "it unpacks to more than %d bytes", limit)
		}
		left -= member.UncompressedSize64
	}
	return nil
}
