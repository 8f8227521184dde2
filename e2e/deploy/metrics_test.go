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

	"go.yaml.in/yaml/v4"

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
	series = append(series, clusterSeries(t, s.lab)...)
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
				if label != "job" {
					want(grouped[2], `\{(.*,)?`+label+"=")
				}
			}
		}
	}
}

// clusterSeries returns those that only a cluster's gateway has, and checks the manual's list of them.
func clusterSeries(t *testing.T, master harness.Master) []string {
	cluster := harness.StartCluster(t, harness.ClusterOptions{Masters: []harness.NamedMaster{{Name: "east", Master: master}}})
	served := cluster.Gateways[0].Login(t, harness.Admin).Get("/metrics").Want(http.StatusOK).Body
	list := func(pattern, text string) (rows []string) {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			rows = append(rows, m[1]+" "+m[2])
		}
		return slices.Sorted(slices.Values(rows))
	}
	documented := list("\\| `(saltgate_cluster_\\w+)` \\| (\\w+)", load(t, filepath.Join(repository, "docs/operations.md")))
	if got := list(`# TYPE (saltgate_cluster_\w+) (\w+)`, served); !slices.Equal(got, documented) {
		t.Errorf("a cluster serves %q, and the manual has %q", got, documented)
	}
	return regexp.MustCompile(`(?m)^saltgate_cluster_.*`).FindAllString(served, -1)
}
