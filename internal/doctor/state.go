package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"

	"inline-bridge/inline/client"
)

// leastRoom lets the state file grow by a few of its steps.
const leastRoom = 64 << 20

func checkState(s *subject) (found []Finding) {
	path := s.statePath()
	info, err := s.stateFile()
	exists := !errors.Is(err, fs.ErrNotExist)
	follows := append([]string{"state"}, cannotStart...)
	if err == nil && foreignOwner(path, info) {
		return failed("state-owner", fmt.Sprintf("%s belongs to another user (uid %d)", path, owner(info)),
			"run this as the user who runs the daemon, or give them the file with chown", follows...)
	}
	if problem, ok := s.problem("state"); ok {
		return failed("state-unusable", "the state file cannot be read", problem.Fix, follows...)
	}
	if account, status := s.account(), s.status(); account != nil && status.Bot != 0 {
		if bot := client.TokenOwner(string(account.Token)); bot != 0 && bot != status.Bot || account.BaseURL != status.Server {
			found = failed("state-foreign", fmt.Sprintf("the state is that of bot %d on %s, and the settings name another", status.Bot, status.Server),
				"put the old token and baseUrl back, or use another --account or --state-dir", cannotStart...)
		}
	}
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		found = append(found, warned("state-exposed", fmt.Sprintf("%s holds people's messages and was found with mode %04o", path, info.Mode().Perm()),
			"run `chmod 600 "+shellWord(path)+"`")...)
	}
	found = append(found, judgeRoom(s.opts.StateDir, freeSpace(s.opts.StateDir))...)
	if !exists || err != nil {
		return orElse(found, passed("state-ok", "none yet; the first start makes %s", path))
	}
	return orElse(found, passed("state-ok", "%s, %s", path, humanize.IBytes(uint64(info.Size()))))
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// foreignOwner lets root look at anyone's file, as long as that is also the owner of its folder.
func foreignOwner(path string, info fs.FileInfo) bool {
	if me := os.Geteuid(); me != 0 {
		return owner(info) != me
	}
	dir, err := os.Stat(filepath.Dir(path))
	return err == nil && owner(dir) != 0 && owner(dir) != owner(info)
}

// freeSpace is that of the disk on which a folder is, or would be.
func freeSpace(dir string) uint64 {
	var disk syscall.Statfs_t
	for syscall.Statfs(dir, &disk) != nil && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return disk.Bavail * uint64(disk.Bsize)
}

func judgeRoom(dir string, free uint64) []Finding {
	text, fix := fmt.Sprintf("the disk of %s has %s free", dir, humanize.IBytes(free)), "free some space: the daemon stops when it cannot write"
	switch {
	case free == 0:
		return failed("disk-full", text, fix, cannotStart...)
	case free < leastRoom:
		return warned("disk-low", text, fix)
	}
	return nil
}
