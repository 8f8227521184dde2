package doctor

import (
	"context"
	"errors"
	"os"
	"time"

	"saltgate/internal/app/storage"
	"saltgate/internal/config"
)

// damagePatience is how long the doctor reads a database in search of damage.
const damagePatience = 20 * time.Second

// checkStorage makes the checks that the start of a gateway which stands alone does.
func checkStorage(ctx context.Context, cfg config.Config) Report {
	dataFolder := checkDataFolder(cfg.Data)
	if dataFolder.Status == Failed {
		return Report{dataFolder, skipped(Database, DataFolder), checkOwnKey(cfg.KeyPath())}
	}
	folder := storage.FolderOf(cfg)
	found, err := folder.CheckDatabase(ctx, damagePatience)
	database := describeDatabase(cfg, found, err)
	_, err = folder.CheckKey(found.Key)
	return Report{dataFolder, database, describeKey(cfg.KeyPath(), err)}
}

func describeDatabase(cfg config.Config, found storage.Database, err error) Result {
	path := storage.FolderOf(cfg).DatabasePath()
	_, keyErr := os.Stat(cfg.KeyPath())
	problem, isProblem := errors.AsType[*storage.Problem](err)
	switch {
	case isProblem:
		return failed(Database, problem.Finding, problem.Advice)
	case err != nil:
		return failed(Database, err, "Saltgate does not start on this file, and leaves it as it is.")
	case found.Format == 0 && keyErr == nil:
		return warning(Database, "there is a key but no database, so "+path+" will be made, with an empty history",
			"That is fine before the first start. If this gateway had a history, run: saltgate restore FILE")
	case found.Format == 0:
		return ok(Database, "%s will be made", path)
	case found.WentBack:
		return warning(Database, path+" comes from a backup, or is a copy without its own saltgate.lock",
			"The next start ends all sessions and open rollouts, and API keys then wait for an admin to confirm them.")
	case found.PartlyChecked:
		return warning(Database, path+" is too large to check whole here, and shows no damage so far",
			"`saltgate backup` checks all of it, and so does each start, in the background.")
	}
	return ok(Database, "%s", path)
}

// describeKey takes the error of the start's check.
func describeKey(path string, err error) Result {
	if problem, isProblem := errors.AsType[*storage.Problem](err); isProblem {
		return failed(OwnKey, problem.Finding, problem.Advice)
	}
	return checkOwnKey(path)
}
