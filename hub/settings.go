package hub

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// settings are what the environment tells the Python client.
type settings struct {
	endpoint      *url.URL
	cache, token  string
	offline       bool
	quiet         bool
	answerTimeout time.Duration
	stallTimeout  time.Duration
}

func readSettings() (settings, error) {
	userHome, homeErr := os.UserHomeDir()
	path := func(variable, otherwise string) string {
		value := cmp.Or(os.Getenv(variable), otherwise)
		if value == "~" || strings.HasPrefix(value, "~/") {
			return userHome + value[1:]
		}
		return value
	}
	if homeErr != nil && cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HF_HOME"), os.Getenv("XDG_CACHE_HOME")) == "" {
		return settings{}, errors.Wrap(homeErr, "set HF_HOME to a folder for downloads")
	}
	home := path("HF_HOME", filepath.Join(path("XDG_CACHE_HOME", "~/.cache"), "huggingface"))
	s := settings{
		cache:   path("HF_HUB_CACHE", path("HUGGINGFACE_HUB_CACHE", filepath.Join(home, "hub"))),
		offline: isOn("HF_HUB_OFFLINE") || isOn("TRANSFORMERS_OFFLINE"),
		quiet:   isOn("HF_HUB_DISABLE_PROGRESS_BARS"),
	}
	if !isOn("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		saved, _ := os.ReadFile(path("HF_TOKEN_PATH", filepath.Join(home, "token"))) // only a login makes the file
		s.token = strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved)))
	}
	var err error
	s.endpoint, err = url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || s.endpoint.Host == "" {
		return s, errors.New("HF_ENDPOINT is not an address such as https://huggingface.co")
	}
	if s.answerTimeout, err = timeout("HF_HUB_ETAG_TIMEOUT"); err != nil {
		return s, err
	}
	s.stallTimeout, err = timeout("HF_HUB_DOWNLOAD_TIMEOUT")
	return s, err
}

func isOn(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

func timeout(variable string) (time.Duration, error) {
	text := cmp.Or(os.Getenv(variable), "10")
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds > 0) {
		return 0, errors.Errorf("%s is %q, and must be a number of seconds above 0", variable, text)
	}
	const longest = 1e9 // fits a Duration
	return time.Duration(min(seconds, longest) * float64(time.Second)), nil
}
