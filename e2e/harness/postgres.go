//go:build e2e

package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// LiteVersion is the release of Supabase's own REST server that the tests run on.
const LiteVersion = "0.11.0"

type supabaseTools struct{ postgres, node, lite string }

var supabaseInstalled = sync.OnceValues(func() (tools supabaseTools, err error) {
	err = inCache(func(cache string) (err error) {
		prefix := filepath.Join(cache, "postgres")
		tools.postgres, tools.lite = filepath.Join(prefix, "bin"), filepath.Join(cache, "supabase-lite-"+LiteVersion)
		if _, err := os.Stat(filepath.Join(tools.postgres, "initdb")); err != nil {
			if _, err := output(nil, "micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "postgresql=18", "pgvector"); err != nil {
				return fmt.Errorf("these tests need micromamba to install PostgreSQL and pgvector: %w", err)
			}
		}
		if tools.node, err = installNode(filepath.Join(cache, "node")); err != nil {
			return err
		}
		return installPackages(tools.lite, tools.node, "@supabase/lite@"+LiteVersion, "postgres@3")
	})
	return tools, err
})

// Postgres is a real server with pgvector, on loopback.
type Postgres struct {
	tools supabaseTools
	home  *Home
	port  int
}

// StartPostgres starts an empty cluster that lasts as long as the test.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	tools, err := supabaseInstalled()
	Must(t, err)
	dir := ShortTempDir(t)
	p := &Postgres{tools: tools, port: freePort(t), home: &Home{Dir: dir, Env: []string{
		"PATH=" + tools.postgres + ":" + tools.node + ":/usr/bin:/bin", "HOME=" + dir, "DO_NOT_TRACK=1", "PGHOST=127.0.0.1", "PGUSER=postgres",
	}}}
	// Postgres refuses root. In a user namespace it has another id and can still read the checkout.
	unprivileged := func(args ...string) (string, []string) {
		if os.Geteuid() == 0 {
			return "unshare", append([]string{"--user", "--map-user=1000", "--map-group=1000"}, args...)
		}
		return args[0], args[1:]
	}
	program, args := unprivileged("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	p.home.Run(t, program, args...)
	program, args = unprivileged("postgres", "-D", "data", "-h", "127.0.0.1", "-p", fmt.Sprint(p.port), "-k", dir, "-F")
	server := p.home.Start(t, program, args...)
	t.Cleanup(func() { _ = server.Stop(syscall.SIGINT) })
	Eventually(t, "Postgres to start", func() bool {
		if server.Exited() {
			t.Fatal("Postgres has exited")
		}
		_, err := p.home.Try(t, "pg_isready", "-p", fmt.Sprint(p.port))
		return err == nil
	})
	return p
}

// SQL runs statements in a database, and gives the rows that they print, with | between columns.
func (p *Postgres) SQL(t testing.TB, database, statements string) []string {
	t.Helper()
	cmd := p.home.command(t.Context(), "psql", []string{"-p", fmt.Sprint(p.port), "-d", database, "-qAtX", "-v", "ON_ERROR_STOP=1"})
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(statements), &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s\n%.300s", err, &complaints, statements)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// The keys that ServeREST takes.
const (
	SecretKey      = "sb_secret_0123456789abcdefghijklmnopqrstuv"
	PublishableKey = "sb_publishable_0123456789abcdefghijklmnopqrstuv"
)

const liteServer = `
import { createServer } from "node:http";
import { App } from "@supabase/lite";
import { createPostgresConnection } from "@supabase/lite/postgres";
const [url, port, secret_key, publishable_key] = process.argv.slice(1);
const app = new App({ connection: createPostgresConnection({ url }), auth: { secret_key, publishable_key, jwt_secret: secret_key }, api: { max_rows: 1000 } });
await app.ensureSystemSchema();
// It sets its roles up at the first request, and fails if several come at once.
await app.fetch(new Request("http://127.0.0.1/rest/v1/sessions?limit=0", { headers: { apikey: secret_key } }));
createServer(async (request, response) => {
  const body = Buffer.concat(await Array.fromAsync(request));
  const { method, headers } = request;
  const answer = await app.fetch(new Request("http://127.0.0.1" + request.url, { method, headers, body: body.length ? body : undefined }));
  response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(Buffer.from(await answer.arrayBuffer()));
}).listen(Number(port), "127.0.0.1", () => console.log("listening"));
`

// ServeREST puts @supabase/lite in front of a database, and gives its URL.
func (p *Postgres) ServeREST(t testing.TB, database string) string {
	t.Helper()
	port, home := fmt.Sprint(freePort(t)), &Home{Dir: p.home.Dir, Env: p.home.Env}
	url := fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s", p.port, database)
	server := home.Start(t, "sh", "-c", `cd "$0" && exec "$@"`, p.tools.lite, "node", "--input-type=module", "-e", liteServer, url, port, SecretKey, PublishableKey)
	Eventually(t, "the REST server to start", func() bool {
		if server.Exited() {
			t.Fatal("the REST server has exited")
		}
		return strings.Contains(server.Output(), "listening")
	})
	return "http://127.0.0.1:" + port
}
