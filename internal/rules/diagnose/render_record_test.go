package diagnose

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"saltgate/internal/base/value"
)

func managing(source string) string {
	return "conf: {file.managed: [name: '{{ opts.cachedir }}/t', template: jinja, source: " + source + "]}\n"
}

// renderFiles are served by the lab. Each SLS under case/ is applied, and one under dry/ with test=True too.
var renderFiles = map[string]string{
	"lib/pillar.conf":   "a\nb\nowner {{ pillar['site']['owner'] }}\n",
	"lib/filter.conf":   "a\n{{ [1] | srot }}\n",
	"lib/imports.conf":  "{% from 'lib/macro.jinja' import m %}\n{{ m() }}\n",
	"lib/lost.conf":     "\n{% include 'lib/nosuch.conf' %}\n",
	"lib/macro.jinja":   "\n{% macro m() %}\n{{ nosuch.thing }}\n{% endmacro %}\n",
	"lib/lost.jinja":    "\n{% import_yaml 'lib/nosuch.yaml' as d %}\n",
	"lib/long.jinja":    "\n{% set m = {\n'a': 1,\n'b': pillar['site'],\n}['b']['x'] %}\n",
	"lib/bad.yaml":      "a: 1\nb: 2\nc: d: e\n",
	"lib/named.jinja":   "{% set root = 'lib' %}\n{% import_yaml root ~ '/bad.yaml' as d %}\n",
	"lib/loader.jinja":  "{% set name = 'lib/bad.yaml' %}\n{% load_yaml as d %}{% include name %}{% endload %}\n",
	"lib/service.sls":   "daemon: test.nop\n",
	"lib/one.sls":       "{% import 'lib/lost.jinja' as m %}\n",
	"lib/two.sls":       "\n{% import 'lib/lost.jinja' as m %}\n",
	"lib/own_one.sls":   "{{ nosuch.thing }}\n",
	"lib/own_two.sls":   "{{ nosuch.thing }}\n",
	"lib/named_one.sls": "{% import 'lib/named.jinja' as m %}\n",
	"lib/named_two.sls": "{% import 'lib/named.jinja' as m %}\n",

	"dry/template_pillar.sls":  managing("salt://lib/pillar.conf"),
	"dry/template_filter.sls":  managing("salt://lib/filter.conf"),
	"dry/template_imports.sls": managing("salt://lib/imports.conf"),
	"dry/template_lost.sls":    managing("salt://lib/lost.conf"),
	"dry/sources.sls":          managing("[salt://lib/nosuch1, salt://lib/nosuch2]"),
	"dry/requires.sls": "a: test.nop\nconf: {file.managed: [name: '{{ opts.cachedir }}/r', contents: x, requires: [test: a]]}\n" +
		"b: {cmd.run: [name: 'true', requires: [test: a]]}\n",

	"case/shared.sls":      "include: [lib.one, lib.two]\n",
	"case/alike.sls":       "include: [lib.own_one, lib.own_two]\n",
	"case/named.sls":       "include: [lib.named_one, lib.named_two]\n",
	"case/loader.sls":      "{% import 'lib/loader.jinja' as m %}\n",
	"case/long.sls":        "{% import 'lib/long.jinja' as m %}\n",
	"case/open_block.sls":  "{% for n in [1] %}\na: test.nop\nb: test.nop\n{{ n }}\n",
	"case/pillar.sls":      "\na: {{ pillar['site']['owner'] }}\n",
	"case/grain.sls":       "a: {{ grains.rack }}\n",
	"case/nested.sls":      "a: {{ grains['locale_info']['rack'] }}\n",
	"case/method.sls":      "{% set d = {} %}\n{{ d.itmes() }}\n",
	"case/other_map.sls":   "{% set d = {} %}\n{{ pillar.get('site', '') }} {{ d['site'] }}\n",
	"case/extended.sls":    "include: [lib.service]\nextend: {daemon: {test: [require: [file: confg]]}}\n",
	"case/watch_in.sls":    "include: [lib.service]\na: {test.nop: [watch_in: [tset: daemon]]}\n",
	"case/extend_lost.sls": "extend: {daemon: {test: [name: x]}}\n",
}

// TestRecordRenders rewrites testdata/renders: go test ./internal/rules/diagnose -run TestRecordRenders -record 3008.4
func TestRecordRenders(t *testing.T) {
	r := startRecorder(t, renderFiles)
	for _, path := range slices.Sorted(maps.Keys(renderFiles)) {
		folder, name, _ := strings.Cut(strings.TrimSuffix(path, ".sls"), "/")
		if folder == "dry" {
			r.keep("dry_"+name, r.await(r.send("state.apply", value.MapOf("test", true), "dry."+name)))
		}
		if folder != "lib" {
			r.keep(name, r.run("state.apply", folder+"."+name))
		}
	}
	r.save("testdata/renders")
}
