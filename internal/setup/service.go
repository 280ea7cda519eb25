package setup

import (
	"context"
	"fmt"

	"inline-bridge/internal/config"
	"inline-bridge/internal/service"
)

// findService runs early, so that a machine without a service manager is refused before anything is asked or changed.
func (r *run) findService(ctx context.Context) (err error) {
	if r.NoService {
		return nil
	}
	if r.service, err = service.Inspect(ctx, r.Account); err != nil || r.service.Manager != "" {
		return err
	}
	err = fmt.Errorf("%w: run setup in a login session, or add --no-service and start %s yourself", service.ErrNoManager, config.Command("run", r.Account))
	if r.Options.DryRun {
		r.note("A real run would stop, since %v.", err)
		return nil
	}
	return err
}

func (r *run) planService() error {
	switch {
	case r.NoService:
		return nil
	case r.service.Installed && r.service.System:
		r.note("%s is a system service, and stays as it is.", r.service.Name)
		return nil
	case r.status.Running && !r.service.Active:
		return fmt.Errorf("a daemon for this account runs outside the service (pid %d): stop it first, or add --no-service", r.status.PID)
	}
	opts := service.Options{Account: r.Account, Config: r.Config, StateDir: r.Bridge.StateDir}
	plan, err := service.Plan(opts)
	if err != nil {
		return err
	}
	newProgram := r.status.Version != "" && r.status.Version != r.Bridge.Version
	if !plan.Changed && r.service.Active && !newProgram {
		return nil
	}
	var details []string
	for _, file := range plan.Files {
		details = append(details, "write "+file.Path)
	}
	for _, command := range plan.Commands {
		details = append(details, "run "+command.String())
	}
	r.add("service", "Install and start the service "+plan.Name, func(ctx context.Context) error {
		if err := service.Check(ctx, opts); err != nil {
			return err
		}
		notes, err := service.Install(ctx, opts)
		for _, note := range notes {
			r.note("%s", note)
			r.say("%s", note)
		}
		return err
	}, details...)
	return nil
}
