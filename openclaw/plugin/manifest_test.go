package plugin_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// OpenClaw drops a tool that the manifest does not name.
func TestManifestNamesEveryTool(t *testing.T) {
	type tool struct {
		Name     string
		Optional bool
	}
	manifest := readJSON[struct {
		Contracts    struct{ Tools []string }
		ToolMetadata map[string]tool
	}](t, "js/openclaw.plugin.json")
	var named []tool
	for _, name := range manifest.Contracts.Tools {
		named = append(named, tool{name, manifest.ToolMetadata[name].Optional})
	}
	if diff := cmp.Diff(readJSON[struct{ Tools []tool }](t, "js/tools.json").Tools, named); diff != "" {
		t.Errorf("contracts.tools and toolMetadata differ from tools.json (-want +got):\n%s", diff)
	}
}
