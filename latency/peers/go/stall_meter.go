package main

const refreshPeriod = 1_000_000

type stall struct{ start, length, own, queued int64 }

// stallMeter splits long gaps as ../../measure/stall_meter.h does. The goroutine is not locked to
// its thread, which would slow each of its preemptions. One that has changed threads was put to
// wait by the runtime, and the whole gap counts as its own.
type stallMeter struct {
	threshold, start, sampledAt, last int64
	usage                             threadUsage
	stalls                            []stall
}

// restart begins a window, and returns its start.
func (m *stallMeter) restart() int64 {
	m.stalls = m.stalls[:0]
	m.usage.refresh()
	m.start = monotonicNow()
	m.sampledAt, m.last = m.start, m.start
	return m.start
}

// observe takes a reading of the clock, and returns the time from which the next gap counts.
func (m *stallMeter) observe(now int64) int64 {
	if now-m.last >= m.threshold || now-m.sampledAt >= refreshPeriod {
		now = m.sample(now)
	}
	m.last = now
	return now
}

func (m *stallMeter) sample(now int64) int64 {
	before := m.usage
	m.usage.refresh()
	sampling := monotonicNow() - now
	if length := now - m.last; length >= m.threshold {
		var queued, machine int64
		if m.usage.thread == before.thread {
			machine = clamp(now-m.sampledAt-(m.usage.onCPU-before.onCPU), length)
			queued = clamp(m.usage.queued-before.queued-sampling, machine)
			if m.usage.waits != before.waits {
				machine = queued
			}
		}
		m.stalls = append(m.stalls, stall{m.last - m.start, length, length - machine, queued})
	}
	m.sampledAt = now
	if sampling < m.threshold {
		return now + sampling
	}
	return now
}

func clamp(value, most int64) int64 {
	if value < 0 {
		return 0
	}
	if value > most {
		return most
	}
	return value
}
