package agent

import (
	"encoding/json"
	"fmt"

	"github.com/quorate-dev/quorate/internal/member"
)

// ParseConfig reads the value of member.ConfigEnv. The store's settings are for
// the driver to check, whose complaints are reported rather than fatal.
func ParseConfig(text string) (member.Config, error) {
	var config member.Config
	if text == "" {
		return config, fmt.Errorf("%s is not set; the agent runs in pods that the operator makes", member.ConfigEnv)
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return config, fmt.Errorf("%s: %w", member.ConfigEnv, err)
	}
	if config.Incarnation == "" || config.Seat == "" || config.Host == "" {
		return config, fmt.Errorf("%s must name an incarnation, a seat and a host", member.ConfigEnv)
	}
	return config, nil
}
