/* The report's queries. A column whose name ends in _ns is shown as a duration. */
#include "analysis/report/report.h"

#define PLACE(process, rest)                                                                    \
    "CASE WHEN (SELECT count(DISTINCT process_id) FROM devices) > 1 THEN "                      \
    "(SELECT coalesce('rank ' || rank, 'pid ' || pid, 'process ' || id) || ' ' FROM processes " \
    "WHERE id = " process ") ELSE '' END || " rest
#define DEVICE_NAME(id)                                                                          \
    "(SELECT " PLACE("d.process_id", "coalesce(d.type, 'device') || coalesce(':' || d.ordinal, " \
                                     "'')") " FROM devices d WHERE d.id = " id ")"
#define STREAM_NAME(id)                                            \
    "(SELECT " PLACE(                                              \
        "s.process_id",                                            \
        "coalesce(s.name, 'stream ' || s.native_id, 'stream') || " \
        "iif(s.kind = 'legacy', ' (default)', '')") " FROM streams s WHERE s.id = " id ")"
#define PERCENT(part, whole) "round(100.0 * (" part ") / (" whole "), 1)"
#define SPAN "(SELECT max(last_ns) - min(first_ns) FROM device_time)"
#define IDLE "(SELECT total(idle_ns) FROM device_time)"

/* Each cause of idle time, with the name under which most of it fell. */
#define IDLE_BY_CAUSE                                              \
    "(SELECT cause, sum(ns) AS ns, name, max(ns) AS name_ns FROM " \
    " (SELECT cause, name, sum(idle_ns) AS ns FROM idle_causes GROUP BY 1, 2) GROUP BY cause)"

#define BLOCKING_BY_PLACE                                                         \
    "(SELECT api, range_name, count(*) AS calls, sum(blocked_ns) AS blocked_ns, " \
    " sum(idle_after_ns) AS idle_after_ns FROM blocking_calls GROUP BY 1, 2)"

const struct frs_report_section frs_report_sections[] = {
    {"in_flight", "In flight",
     "SELECT name, state, " STREAM_NAME("f.stream_id") " AS stream, call_id, op_id, since_ns "
                                                       "FROM in_flight f ORDER BY state, since_ns",
     false},
    {"devices", "Devices",
     "SELECT " DEVICE_NAME(
         "t.device_id") " AS device, ops, span_ns, idle_ns, overlap_ns, compute_ns, "
                        "copy_ns, exposed_copy_ns, nccl_ns, exposed_nccl_ns FROM device_time t "
                        "ORDER BY idle_ns DESC",
     false},
    {"idle", "Idle by cause",
     "SELECT cause, ns AS idle_ns, " PERCENT(
         "ns", IDLE) " AS percent, name AS most_in, "
                     "iif(name IS NULL, NULL, name_ns) AS of_that_ns FROM " IDLE_BY_CAUSE
                     " ORDER BY ns DESC",
     true},
    {"critical_path", "Critical path",
     "SELECT cause, name, duration_ns, " PERCENT(
         "duration_ns", SPAN) " AS percent "
                              "FROM critical_totals ORDER BY duration_ns DESC",
     false},
    {"kernels", "Kernels and copies",
     "SELECT coalesce(name, kind) AS name, ops, busy_ns, " PERCENT(
         "busy_ns", SPAN) " AS percent, "
                          "total_ns / ops AS mean_ns FROM kernel_time ORDER BY busy_ns DESC",
     false},
    {"streams", "Streams",
     "SELECT " STREAM_NAME("t.stream_id") " AS stream, stream_id, ops, busy_ns, " PERCENT(
         "busy_ns", SPAN) " AS percent FROM stream_time t ORDER BY busy_ns DESC",
     false},
    {"ranges", "Ranges",
     "SELECT name, kind, ops, busy_ns, " PERCENT("busy_ns",
                                                 SPAN) " AS percent FROM range_time "
                                                       "ORDER BY busy_ns DESC, kind, name",
     false},
    {"blocking_calls", "Blocked the host",
     "SELECT api, range_name AS \"range\", calls, blocked_ns, idle_after_ns FROM " BLOCKING_BY_PLACE
     " ORDER BY coalesce(blocked_ns, 0) + idle_after_ns DESC",
     false},
    {"launch_bound", "Launch-bound",
     "SELECT " DEVICE_NAME(
         "t.device_id") " AS device, count(*) AS stretches, sum(launches) AS launches, "
                        "sum(idle_ns) AS idle_ns, max(end_ns - start_ns) AS longest_ns, start_ns "
                        "AS longest_at_ns "
                        "FROM launch_bound t GROUP BY device_id ORDER BY 4 DESC",
     false},
    {"outlier_step", "Slowest step",
     "SELECT name, number, range_id, duration_ns, median_ns, ops, busy_ns FROM steps "
     "ORDER BY duration_ns - median_ns DESC LIMIT 1",
     false},
    {"collectives", "Last at collectives",
     "SELECT 'rank ' || rank AS rank, sum(arrived_last) AS times_last, count(*) AS collectives, "
     "sum(wait_ns) AS wait_ns, sum(transfer_ns) AS transfer_ns FROM collectives "
     "WHERE wait_ns IS NOT NULL GROUP BY rank ORDER BY 4",
     false},
    {0},
};

const char frs_conclusion_sql[] =
    "WITH all_devices AS (SELECT count(*) AS devices, total(span_ns) AS span_ns, " SPAN
    " AS whole_ns, "
    "  total(idle_ns) AS idle_ns, total(nccl_ns) AS nccl_ns, total(exposed_nccl_ns) AS exposed_ns, "
    "  iif(count(*) > 1, 'The ' || count(*) || ' devices were', 'The device was') AS subject "
    "  FROM device_time), "
    "reasons(cause, phrase) AS (VALUES "
    "  ('host_late', 'the host was late to launch'), ('sync', 'the host was blocked in a sync'), "
    "  ('cuda_call', 'the host was in other CUDA calls'), ('launch', 'launches were on their "
    "way'), "
    "  ('event_wait', 'streams waited for events'), ('default_stream', 'the default stream held "
    "work up'), "
    "  ('dispatch', 'it was between back-to-back ops'), ('launch_queue', 'the launch queue was "
    "full'), "
    "  ('lazy_loading', 'kernels were being loaded'), ('tracer', 'the tracer held the host up'), "
    "  ('unexplained', 'the trace shows no cause')) "

    "SELECT printf('Unfinished: %s had not returned, and %d ops had not ended.', "
    "  coalesce(min(name) FILTER (WHERE state = 'not_returned'), 'no call'), count(op_id)) "
    "FROM in_flight GROUP BY 1 = 1 HAVING sum(state = 'not_returned') "

    "UNION ALL SELECT printf('Unfinished: %d ops had not ended.', count(*)) "
    "FROM in_flight GROUP BY 1 = 1 HAVING NOT sum(state = 'not_returned') "

    "UNION ALL SELECT 'The trace holds no timed GPU work.' FROM all_devices WHERE devices = 0 "

    "UNION ALL SELECT printf('%s idle for %.0f%% of %s. For %.0f%% of that, %s%s.', subject, "
    "  100 * idle_ns / span_ns, duration(whole_ns), 100 * ns / idle_ns, phrase, "
    "  iif(name_ns > ns / 4, coalesce(', most of all in ' || brief(name), ''), '')) "
    "FROM all_devices, (SELECT * FROM " IDLE_BY_CAUSE
    " ORDER BY ns DESC LIMIT 1) JOIN reasons USING (cause) "
    "WHERE idle_ns >= span_ns / 10 "

    "UNION ALL SELECT printf('%s busy for %.0f%% of %s, longest with %s (%s).', subject, "
    "  coalesce(100 - 100 * idle_ns / span_ns, 100), duration(whole_ns), brief(coalesce(name, "
    "kind)), "
    "  duration(busy_ns)) "
    "FROM all_devices, (SELECT * FROM kernel_time ORDER BY busy_ns DESC LIMIT 1) "
    "WHERE idle_ns < span_ns / 10 OR span_ns = 0 "

    "UNION ALL SELECT printf('%s of the idle time began with the host blocked in %s%s.', "
    "  duration(idle_after_ns), api, coalesce(', in ' || brief(range_name), '')) "
    "FROM all_devices, (SELECT * FROM " BLOCKING_BY_PLACE " ORDER BY idle_after_ns DESC LIMIT 1) "
    "WHERE idle_after_ns > span_ns / 50 "

    "UNION ALL SELECT printf('%s of %s of communication was exposed, with no compute beside it.', "
    "  duration(exposed_ns), duration(nccl_ns)) FROM all_devices WHERE exposed_ns > 0 "

    "UNION ALL SELECT * FROM (SELECT printf('Rank %d arrived last at collective %d, where rank %d "
    "waited %s.', last.rank, last.sequence, other.rank, duration(other.wait_ns)) "
    "FROM collectives last JOIN collectives other USING (collective_id) "
    "WHERE last.arrived_last AND other.wait_ns > 0 ORDER BY other.wait_ns DESC LIMIT 1)";
