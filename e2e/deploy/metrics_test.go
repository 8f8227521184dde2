package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"saltgate/e2e/harness"
)

type alert struct{ Alert, Expr string }

func alerts(t *testing.T) (all []alert) {
	var file struct{ Groups []struct{ Rules []alert } }
	harness.Must(t, yaml.Unmarshal([]byte(load(t, deployed("prometheus/alerts.yaml"))), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("found no alert")
	}
	return all
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	harness.Must(t, json.Unmarshal([]byte(load(t, deployed("grafana/saltgate.json"))), &dashboard))
	variables := strings.NewReplacer("$__rate_interval", "5m", "$__range", "6h")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("found no query")
	}
	return queries
}

func TestDashboardQueriesParse(t *testing.T) {
	need(t, "promtool")
	t.Parallel()
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	run(t, "promtool", "check", "rules", save(t, filepath.Join(t.TempDir(), "rules.yaml"), rules))
}

var (
	selector = regexp.MustCompile(`\b((?:saltgate|process|go)_\w+)(?:\{(.*?)\})?`)
	matcher  = regexp.MustCompile(`(\w+)=~?"(.*?)"`)
	grouping = regexp.MustCompile(`(?:by|without) \((.*?)\) \(\D*?((?:saltgate|process|go)_\w+)`)
)

// testMetrics checks each metric, label and value that a query names against a running gateway.
func testMetrics(t *testing.T, s *site) {
	c := s.gateway.Login(t, harness.Admin)
	c.Run(`{"target":"web1","function":"test.ping"}`)
	c.Get("/v1/jobs/none").Want(http.StatusNotFound)
	series := strings.Split(c.Get("/metrics").Want(http.StatusOK).Body, "\n")
	want := func(metric, label string) {
		if !slices.ContainsFunc(series, regexp.MustCompile("^"+metric+label).MatchString) {
			t.Errorf("no series matches %s%s", metric, label)
		}
	}
	queries := dashboardQueries(t)
	for _, rule := range alerts(t) {
		queries = append(queries, rule.Expr)
	}
	for _, query := range append(queries, "saltgate_build_info") { // which lists the dashboard's gateways
		for _, selected := range selector.FindAllStringSubmatch(query, -1) {
			want(selected[1], "[{ ]")
			for _, m := range matcher.FindAllStringSubmatch(selected[2], -1) {
				for value := range strings.SplitSeq(m[2], "|") {
					if m[1] != "instance" && m[1] != "job" { // Prometheus adds those
						want(selected[1], `\{(.*,)?`+m[1]+`="`+value+`"`)
					}
				}
			}
		}
		for _, grouped := range grouping.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(grouped[1], ", ") {
				want(grouped[2], `\{(.*,)?`+label+"=")
			}
		}
	}
}
