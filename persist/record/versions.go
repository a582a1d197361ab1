package record

import "strconv"

// A TreeVersion is one entry of a list of versions, which is sorted by tree.
type TreeVersion struct {
	Tree    string `json:"tree"`
	Version uint64 `json:"version"`
}

// VersionsKey returns the key of the list that an [Owner]'s Migrated stands for.
func VersionsKey(id uint64) string { return VersionsPrefix + strconv.FormatUint(id, 16) }

// EncodeVersions returns the value of a key under [VersionsPrefix].
func EncodeVersions(list []TreeVersion) []byte {
	return encode(func(w *writer) {
		writeList(w, list, func(w *writer, v *TreeVersion) {
			w.array(2)
			w.string(v.Tree)
			w.uint(v.Version)
		})
	})
}

// DecodeVersions reverses [EncodeVersions].
func DecodeVersions(data []byte) ([]TreeVersion, error) {
	return decode("versions", data, func(r *reader) []TreeVersion {
		return readList(r, func(r *reader) TreeVersion {
			defer r.skip(r.fields(2))
			return TreeVersion{Tree: r.string(), Version: r.uint()}
		})
	})
}
