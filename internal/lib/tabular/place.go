package tabular

// Path is that of the file.
func (r *Reader) Path() string { return r.path }

// Place names the current record as an error does, such as "conv.csv:7".
func (r *Reader) Place() string { return r.path + r.src.where() }
