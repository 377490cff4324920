package duck

import (
	"context"
	"database/sql/driver"
	"math"

	"github.com/duckdb/duckdb-go/v2"
	"gonum.org/v1/gonum/mathext"
)

// CompileStudent redefines the macros t_tail and t_critical by compiled code. In SQL a tail sums 160 terms and a quantile 41 tails,
// which is too slow for many thousands of tests. The two agree to eight digits but not to the last, so nothing that is stored may use this.
func (db *DB) CompileStudent(ctx context.Context) error {
	double, err := duckdb.NewTypeInfo(duckdb.TYPE_DOUBLE)
	if err != nil {
		return err
	}
	for name, f := range map[string]func(x, df float64) float64{"student_tail": studentTail, "student_critical": studentCritical} {
		if err := duckdb.RegisterScalarUDF(db.conn, name, &ofStudent{double, f}); err != nil {
			return err
		}
	}
	return db.Exec(ctx, `create or replace temp macro t_tail(t, df) as student_tail(t, df);
		create or replace temp macro t_critical(alpha, df) as student_critical(alpha, df)`)
}

func studentTail(t, df float64) float64 { return mathext.RegIncBeta(df/2, 0.5, df/(df+t*t)) }

func studentCritical(alpha, df float64) float64 {
	return math.Sqrt(df/mathext.InvRegIncBeta(df/2, 0.5, min(1, max(0, alpha))) - df)
}

// ofStudent is a SQL function of a number and the degrees of freedom.
type ofStudent struct {
	double duckdb.TypeInfo
	f      func(x, df float64) float64
}

func (s *ofStudent) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{InputTypeInfos: []duckdb.TypeInfo{s.double, s.double}, ResultTypeInfo: s.double}
}

func (s *ofStudent) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(args []driver.Value) (any, error) {
		// Outside its domain mathext panics.
		if x, df := args[0].(float64), args[1].(float64); !math.IsNaN(x) && df > 0 && !math.IsInf(df, 1) {
			return s.f(x, df), nil
		}
		return math.NaN(), nil
	}}
}
