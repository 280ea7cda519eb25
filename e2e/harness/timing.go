//go:build e2e

package harness

import (
	"slices"
	"testing"
	"time"
)

// Timed says how long do takes.
func Timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

// Times measures n times.
func Times(n int, measure func() time.Duration) (all []time.Duration) {
	for range n {
		all = append(all, measure())
	}
	return all
}

// Percentile is in milliseconds.
func Percentile(all []time.Duration, p int) float64 {
	return float64(slices.Sorted(slices.Values(all))[len(all)*p/100]) / float64(time.Millisecond)
}

// Median is in milliseconds.
func Median(all []time.Duration) float64 { return Percentile(all, 50) }

// Report gives the figures of a benchmark that does its own repeating.
func Report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range figures {
		b.ReportMetric(value, unit)
	}
}
