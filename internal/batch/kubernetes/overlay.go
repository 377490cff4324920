package kubernetes

import (
	"maps"
	"path/filepath"
	"slices"

	"assay/internal/batch"
	"assay/internal/lib/secret"
	"assay/internal/spec"
)

// merge lays one part of a manifest over another, and changes neither. A null takes a field away.
// Lists are added to, except that an entry is laid over the one with its name, or its mountPath.
func merge(base, overlay fields) fields {
	merged := fields{}
	maps.Copy(merged, base)
	for name, value := range overlay {
		switch value := value.(type) {
		case nil:
			delete(merged, name)
		case fields:
			below, _ := merged[name].(fields)
			merged[name] = merge(below, value)
		case list:
			merged[name] = mergeLists(listAt(merged, name), value)
		default:
			merged[name] = value
		}
	}
	return merged
}

func mergeLists(base, overlay list) list {
	merged := append(list{}, base...)
	for _, entry := range overlay {
		if i := slices.IndexFunc(base, func(other any) bool { return keyOf(entry) != "" && keyOf(other) == keyOf(entry) }); i >= 0 {
			merged[i] = merge(merged[i].(fields), entry.(fields))
		} else {
			merged = append(merged, entry)
		}
	}
	return merged
}

func keyOf(entry any) string {
	f, _ := entry.(fields)
	if path, ok := f["mountPath"].(string); ok {
		return path
	}
	name, _ := f["name"].(string)
	return name
}

// listAt is nil if there is no list at the path.
func listAt(f fields, path ...string) list {
	for _, name := range path[:len(path)-1] {
		f, _ = f[name].(fields)
	}
	found, _ := f[path[len(path)-1]].(list)
	return found
}

// Sees takes a volume that is mounted at or above the path to be the one that this machine has there, unless it starts empty.
func (*Cluster) Sees(h *spec.Hardware, path string) bool {
	pod := podSpec(batch.Job{Cell: &spec.Cell{Hardware: *h, Engine: &spec.Engine{}}, Command: []string{""}}, nil)
	return slices.ContainsFunc(listAt(mainOf(pod), "volumeMounts"), func(entry any) bool {
		mount, _ := entry.(fields)
		below, err := filepath.Rel(keyOf(mount), path)
		return err == nil && filepath.IsLocal(below) && !slices.ContainsFunc(listAt(pod, "volumes"), func(entry any) bool {
			volume, _ := entry.(fields)
			return keyOf(volume) == mount["name"] && volume["emptyDir"] != nil
		})
	})
}

// CheckOverlay passes each fault of a `pod` field to refuse. What the cluster would refuse by itself is left to it.
func CheckOverlay(pod map[string]any, refuse func(field, why string)) {
	if _, set := pod["restartPolicy"]; set {
		refuse("restartPolicy", "cannot be set: assay submits a cell again itself")
	}
	for _, field := range []string{"containers", "initContainers", "volumes"} {
		if value, set := pod[field]; set {
			if entries, ok := value.(list); !ok || slices.ContainsFunc(entries, func(entry any) bool { return keyOf(entry) == "" }) {
				refuse(field, `must be a list whose entries each have a name; the container that measures is "assay"`)
			}
		}
		for _, entry := range listAt(pod, field) {
			container, _ := entry.(fields)
			for _, name := range []string{"command", "args", "image"} {
				if _, set := container[name]; set && keyOf(container) == mainContainer {
					refuse(field, `cannot set the `+name+` of "assay"; use kubernetes.image, or the serving entry's command`)
				}
			}
			for _, entry := range listAt(container, "env") {
				variable, _ := entry.(fields)
				if value, _ := variable["value"].(string); value != "" && secret.Sensitive(keyOf(variable)) {
					refuse(field, "gives "+keyOf(variable)+" a value, which would stand in the manifest; name a Secret in kubernetes.secrets, or set it in the serving entry's env")
				}
			}
		}
	}
}
