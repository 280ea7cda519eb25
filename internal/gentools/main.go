// Gentools writes the declarations of the agent's tools to the file that the plugin reads them from.
package main

import (
	"encoding/json"
	"log"
	"os"

	"inline-bridge/inline/tools"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gentools FILE")
	}
	data, err := json.MarshalIndent(tools.Declarations(), "", "  ")
	if err == nil {
		err = os.WriteFile(os.Args[1], append(data, '\n'), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
