package patch

import (
	"runtime"
	"sync"
)

// stamps is the state of a copy's tracked files at one moment.
type stamps struct {
	dir   string
	paths []string
	taken []stamp
}

func stampAll(dir string, tracked map[string]entry) stamps {
	s := stamps{dir: dir, paths: make([]string, 0, len(tracked))}
	for path, e := range tracked {
		if e.mode != submoduleMode {
			s.paths = append(s.paths, path)
		}
	}
	s.taken = s.now()
	return s
}

// changed lists the files that have been written, replaced or removed since.
func (s stamps) changed() (paths []string) {
	for i, present := range s.now() {
		if present != s.taken[i] {
			paths = append(paths, s.paths[i])
		}
	}
	return paths
}

func (s stamps) now() []stamp {
	found, share := make([]stamp, len(s.paths)), runtime.GOMAXPROCS(0)
	var workers sync.WaitGroup
	for n := range share {
		workers.Go(func() {
			for i := n * len(found) / share; i < (n+1)*len(found)/share; i++ {
				found[i] = stampOf(s.dir + "/" + s.paths[i])
			}
		})
	}
	workers.Wait()
	return found
}
