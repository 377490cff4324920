package spec

// File is a copy of one of an experiment's CUE files. Its path has slashes, and is relative to the experiment's folder.
type File struct {
	Path    string
	Content []byte
}
