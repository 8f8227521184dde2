package diagnose

import (
	"strings"

	"saltgate/internal/base/value"
)

// judgeEach reads the return of a job that names several functions, and gives the error of the
// first that failed. ok is false for any other, and if the retcodes are not known apart
// or are very many.
func judgeEach(job *Job, ret *Return) (v Verdict, ok bool) {
	const mostFunctions = 100 // each is searched for in the return
	if ret.Retcodes == nil || strings.Count(job.Function, ",") >= mostFunctions {
		return v, false
	}
	v.Status = Succeeded
	functions := strings.Split(job.Function, ",")
	for i, function := range functions {
		one := Job{Client: job.Client, Function: function}
		if i < len(job.Args) {
			one.Args, _ = job.Args[i].([]any)
		}
		code, known := partOf(ret.Retcodes, i, function).(int64)
		if !known {
			return Verdict{}, false
		}
		part := judgeOne(&one, &Facts{Return: &Return{Value: partOf(ret.Value, i, function), Retcode: int(code), Success: code == 0}})
		v.Changed = v.Changed || part.Changed
		if v.Error == nil && part.Error != nil {
			v.Status, v.Error = Failed, part.Error.With("failed_function", function)
			if len(functions) > 1 { // the others may have run
				v.Error.Message, v.Error.Executed = "In "+function+": "+v.Error.Message, Yes
			}
		}
	}
	return v, true
}

// partOf picks one function's part. A minion with multifunc_ordered gives lists in place of maps.
func partOf(whole any, i int, function string) any {
	if list, ok := whole.([]any); ok && i < len(list) {
		return list[i]
	}
	byName, _ := whole.(value.Map)
	return byName.Get(function)
}
