package arch

import (
	"bytes"
	"encoding/json"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/internal/files/jsonfile"
)

// Config holds the settings of a JSON file such as config.json. A setting that is
// absent or null has the default that the caller gives. One that cannot be used is
// a fault, and the first fault is kept for Err.
type Config struct {
	values map[string]json.RawMessage
	place  string // starts the name of a setting in errors
	fault  *error // shared with the sections
}

// ReadConfig reads the JSON object in a file.
func ReadConfig(path string) (*Config, error) {
	c := &Config{place: filepath.Base(path) + ": ", fault: new(error)}
	if err := jsonfile.Read(path, &c.values); err != nil {
		return nil, here.Wrap(err)
	}
	return c, nil
}

// MarshalJSON returns all the settings.
func (c *Config) MarshalJSON() ([]byte, error) { return json.Marshal(c.values) }

// Err returns the first fault.
func (c *Config) Err() error { return *c.fault }

func (c *Config) fail(err error) {
	if *c.fault == nil {
		*c.fault = err
	}
}

// Refuse makes a setting a fault. The reason follows its name and value.
func (c *Config) Refuse(key, reason string) {
	value := bytes.NewBufferString("not set")
	if stated, ok := c.values[key]; ok {
		value.Reset()
		_ = json.Compact(value, stated) // It has been parsed.
	}
	c.fail(errors.Errorf("%s%s is %.120s: %s", c.place, key, value, reason))
}

// Has reports whether a setting is neither absent nor null.
func (c *Config) Has(key string) bool { return c.values[key] != nil && string(c.values[key]) != "null" }

// Section returns the settings of an object inside c, which may be absent.
func (c *Config) Section(key string) *Config {
	return &Config{Get[map[string]json.RawMessage](c, key, nil), c.place + key + ".", c.fault}
}

// Get returns a setting, as package json decodes it.
func Get[T any](c *Config, key string, otherwise T) T {
	if !c.Has(key) {
		return otherwise
	}
	var value T
	if json.Unmarshal(c.values[key], &value) != nil {
		c.Refuse(key, "that is the wrong kind of value")
		return otherwise
	}
	return value
}

// Only refuses any value of a setting but its default.
func Only[T comparable](c *Config, key string, value T) {
	if Get(c, key, value) != value {
		text, _ := json.Marshal(value)
		c.Refuse(key, "only "+string(text)+" is supported")
	}
}

// Without refuses those of the settings that are there, unless they are an empty list or object.
func (c *Config) Without(keys ...string) {
	for _, key := range keys {
		if inside := bytes.Trim(c.values[key], "[]{} \t\r\n"); c.Has(key) && len(inside) > 0 {
			c.Refuse(key, "it is not supported")
		}
	}
}

// Size returns a setting that has to be a positive integer. After a fault it is 1.
func (c *Config) Size(key string, otherwise int) int {
	const limit = 1 << 30 // so that a product of two cannot overflow
	size := Get(c, key, otherwise)
	if size < 1 || size > limit {
		c.Refuse(key, "want a positive size")
		return 1
	}
	return size
}

// Positive returns a setting that has to be a number above 0, such as a norm's epsilon.
func (c *Config) Positive(key string, otherwise float64) float64 {
	value := Get(c, key, otherwise)
	if value <= 0 {
		c.Refuse(key, "want a number above 0")
	}
	return value
}

// Rate returns a setting that has to be from 0 to 1, such as a dropout's.
func (c *Config) Rate(key string, otherwise float64) float64 {
	value := Get(c, key, otherwise)
	if value < 0 || value > 1 {
		c.Refuse(key, "want a number from 0 to 1")
	}
	return value
}

// NoToken is the id of a token that a model lacks.
const NoToken = -1

// Token returns the id of a token. Here null is not the default, but [NoToken].
func (c *Config) Token(key string, otherwise int) int {
	if c.values[key] == nil {
		return otherwise
	}
	return Get(c, key, NoToken)
}
