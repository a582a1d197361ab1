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
	return encode(func(c *codec) { codeVersions(c, &list) })
}

// DecodeVersions reverses [EncodeVersions].
func DecodeVersions(data []byte) ([]TreeVersion, error) {
	return decode("versions", data, codeVersions)
}

func codeVersions(c *codec, list *[]TreeVersion) {
	codeList(c, list, func(c *codec, v *TreeVersion) {
		defer c.end(c.begin(2, 0))
		c.string(&v.Tree)
		c.uint64(&v.Version)
	})
}
