/*
 * Programs that wait for an event only if no poll has seen it finish. Which waits a run has is then
 * a matter of luck. Thread 3 is a watchdog, which only polls.
 */
#include <string.h>

#include "tests/gate/verdict.h"

/* The same from a trace and from its baseline. */
static void assert_diff(const char *base, const char *new, const char *rules)
{
    assert_verdict(DIFF(base, new), *rules != '\0', rules);
    frs_assert_status(FRESHET("diff", "base.db", "--save", "baseline", "-f"), 0);
    assert_verdict(FRESHET("diff", "baseline", "new.db", "--format", "csv"), *rules != '\0', rules);
}

#define WATCHDOG "T3 q1 T1"
/* Another thread has used stream 1, so that waits on it are kept as calls. */
#define SHARED "T2 x@1 T1 "
/* A collective on stream 2, work that may overlap it, and work that needs it. */
#define STEP(early, late) " [step c@2 r1@2 " early " a@1 " late " b@1 ] "
#define WAITS STEP("busy1", "w1@1")
#define SPARED STEP("q1", "")
#define SPARED_LATE STEP("busy1", WATCHDOG)
#define NO_WAIT STEP("busy1", "") "q1"
#define BLOCKS STEP("busy1 w1@1", "")

static const char *const like_runs[][4] = {
    {WAITS WAITS, SPARED SPARED, WAITS SPARED_LATE, SPARED_LATE SPARED},
    {WAITS WAITS WAITS WAITS WAITS, SPARED SPARED_LATE SPARED SPARED SPARED,
     WAITS SPARED WAITS SPARED_LATE WAITS, SPARED WAITS WAITS WAITS WAITS},
    /* Another thread waits. */
    {"c@2 r1@2 busy1 T2 w1@1 b@1", "c@2 r1@2 q1 T2 b@1", "c@2 r1@2 T3 q1 T2 b@1"},
    /* The wait is all that its range holds. */
    {"c@2 r1@2 busy1 [wait w1@1 ] b@1", "c@2 r1@2 q1 [wait ] b@1"},
    /* One wait for each of a loop's trips, between two loops. */
    {"c@2 r1@2 c@2 r2@2 c@2 r3@2 busy1 w1@1 w2@1 w3@1 b@1 b@1",
     "c@2 r1@2 q1 c@2 r2@2 c@2 r3@2 w2@1 w3@1 b@1 b@1",
     "c@2 r1@2 c@2 r2@2 c@2 r3@2 q1 q2 q3 b@1 b@1"},
    /* The order is handed on, by a wait that is always made. */
    {"c@2 r1@2 busy1 w1@3 r2@3 w2@1 b@1", "c@2 r1@2 q1 r2@3 w2@1 b@1"},
    /* The host waits: for the event, for its stream, or for a stream that waits for it. */
    {"c@2 r1@2 busy1 e1 b@1", "c@2 r1@2 q1 b@1"},
    {"c@1 r1@1 busy1 w1@1 sync@1 b@2", "c@1 r1@1 q1 b@2"},
    {"a@1 r2@1 w2@2 c@2 r1@2 busy1 w1@1 sync@1 b@3", "a@1 r2@1 w2@2 c@2 r1@2 " WATCHDOG " b@3"},
    /* Of two trips that fold into one, only the first records an event. */
    {"c@2 r1@2 busy1 w1@1 a@3 c@2 a@3 b@1", "c@2 r1@2 q1 a@3 c@2 a@3 b@1"},
    /* The spared wait hid an earlier one, of another thread. */
    {"c@2 r1@2 d@2 r2@2 a@1 w1@1 T2 y@1 busy2 w2@1 T1 b@1",
     "c@2 r1@2 d@2 r2@2 a@1 w1@1 T2 y@1 q2 T1 b@1"},
    /* Another wait follows, for an event with other flags. */
    {"new1:2 new2:0 c@2 r1@2 d@3 r2@3 busy1 w1@1 w2@1 b@1",
     "new1:2 new2:0 c@2 r1@2 d@3 r2@3 q1 w2@1 b@1"},
};

FRS_TEST_LOOP(a_wait_that_a_poll_spared_is_no_difference, 2 * FRS_COUNT(like_runs))
{
    const char *const *runs = like_runs[_i / 2];
    const char *start = _i % 2 ? SHARED : "";
    for (int base = 0; base < 4 && runs[base]; base++) {
        for (int new = 0; new < 4 && runs[new]; new ++) {
            if (base != new)
                assert_diff(frs_test_format("%s%s", start, runs[base]),
                            frs_test_format("%s%s", start, runs[new]), "");
        }
    }
}

static const struct {
    const char *base, *new, *rules;
} regressions[] = {
    {WAITS WAITS, NO_WAIT NO_WAIT, "lost-dependency:2"},
    {WAITS WAITS, BLOCKS BLOCKS, "lost-overlap:2"},
    /* Lucky steps, on either side, do not hide the others. */
    {SPARED WAITS SPARED WAITS WAITS, SPARED NO_WAIT SPARED_LATE NO_WAIT SPARED,
     "lost-dependency:2"},
    {SPARED WAITS SPARED WAITS WAITS, SPARED BLOCKS SPARED BLOCKS SPARED, "lost-overlap:2"},
    {SPARED_LATE SPARED_LATE, BLOCKS BLOCKS, "lost-overlap:2"},
    /* The host used not to wait, even when it was out of luck. */
    {SPARED WAITS, STEP("q1", "") STEP("busy1", "e1"), "new-sync:1"},
    /* That a program polls at all changes nothing. */
    {"c@2 r1@2 q1 [step a@1 r2@1 e2 ] [step a@1 ] [step a@1 ]",
     "c@2 r1@2 q1 [step a@1 r2@1 e2 ] [step a@1 r2@1 e2 ] [step a@1 r2@1 e2 ]", "new-sync:2"},
    {"c@2 r1@2 q1 [step down@1 r2@1 sync@1 ] [step down@1 r2@1 sync@1 ]",
     "c@2 r1@2 q1 [step down@1 sync@1 down@1 r2@1 sync@1 ] [step down@1 sync@1 down@1 r2@1 sync@1 "
     "]",
     "new-sync:2"},
    /* Between threads. A poll that comes too late is no excuse, nor an allocator's of other work.
     */
    {"c@2 r1@2 busy1 T2 w1@1 b@1", "c@2 r1@2 busy1 T2 b@1 T3 q1", "lost-dependency:1"},
    {"d@3 r2@3 c@2 r1@2 busy1 T2 w1@1 b@1", "d@3 r2@3 c@2 r1@2 T2 q2 b@1", "lost-dependency:1"},
    {"d@3 r2@3 c@2 r1@2 T2 q2 b@1 q1", "d@3 r2@3 c@2 r1@2 T2 w1@1 b@1", "lost-overlap:1"},
    /* Of two waits, one is spared and the other is lost, or new. */
    {"d@3 r2@3 c@2 r1@2 busy1 T2 w1@1 w2@1 b@1", "d@3 r2@3 c@2 r1@2 q1 T2 b@1",
     "lost-dependency:2"},
    {"d@3 r2@3 c@2 r1@2 q1 T2 b@1", "d@3 r2@3 c@2 r1@2 T2 w1@1 w2@1 b@1", "lost-overlap:1"},
};

FRS_TEST_LOOP(polls_hide_no_regression_that_the_runs_show, FRS_COUNT(regressions))
{
    assert_diff(regressions[_i].base, regressions[_i].new, regressions[_i].rules);
}

FRS_TEST(a_poll_on_another_thread_makes_a_warning_of_a_race_after_it)
{
    assert_verdict(CHECK("up@2:64+16 r1@2 " WATCHDOG " down@1:64+16"), 0, "race:1");
    assert_verdict(CHECK("up@2:64+16 r1@2 down@1:64+16 " WATCHDOG), 1, "race:1");
}

enum {
    EVENTS = 3,
    STREAMS = 3,
    WORDS = 16,
};

/* A loop whose body comes from `seed`. Before each call, a poll succeeds by a chance of `luck`. */
static const char *random_run(uint64_t seed, uint64_t timing, unsigned luck_percent)
{
    static const int trip_counts[] = {1, 2, 3, 6};
    int trips = trip_counts[frs_random(&seed, FRS_COUNT(trip_counts))];
    bool has_ranges = frs_random(&seed, 2), has_threads = frs_random(&seed, 2);
    bool is_recorded[EVENTS] = {0}, is_seen[EVENTS] = {0};
    const char *script = "T2 y@5 T1 z@4 r3@4 busy3";
    for (int trip = 0; trip < trips; trip++) {
        uint64_t body = seed;
        int thread = 1;
        script = frs_test_format("%s %s", script, has_ranges ? "[step" : "");
        for (int i = 0; i < WORDS; i++) {
            for (int event = 0; event < EVENTS; event++) {
                if (!is_recorded[event] || is_seen[event] ||
                    frs_random(&timing, 100) >= luck_percent)
                    continue;
                is_seen[event] = true;
                script = frs_test_format("%s T%d q%d T%d", script,
                                         frs_random(&timing, 2) ? 3 : thread, event, thread);
            }
            int kind = (int)frs_random(&body, 10), event = (int)frs_random(&body, EVENTS);
            int stream = 1 + (int)frs_random(&body, STREAMS);
            bool blocks = frs_random(&body, 4) == 0;
            if (kind < 5)
                script = frs_test_format("%s k%d@%d", script, (int)frs_random(&body, 4), stream);
            if (kind < 3) {
                script = frs_test_format("%s r%d@%d", script, event, stream);
                is_recorded[event] = true;
                is_seen[event] = false;
            } else if (kind >= 5 && kind < 9 && is_recorded[event] &&
                       (kind == 8 || !is_seen[event])) {
                script = blocks ? frs_test_format("%s e%d", script, event)
                                : frs_test_format("%s w%d@%d", script, event, stream);
            } else if (kind == 9 && has_threads) {
                thread = 3 - thread;
                script = frs_test_format("%s T%d", script, thread);
            }
        }
        script = frs_test_format("%s T1 %s", script, has_ranges ? "]" : "");
    }
    return script;
}

FRS_TEST_LOOP(luck_is_no_difference_in_any_program, 4)
{
    static const unsigned lucks[] = {0, 10, 40, 100};
    for (int i = 0; i < (frs_test_is_full() ? 100 : 8); i++) {
        uint64_t seed = 1 + _i + 4 * i;
        const char *scripts[] = {random_run(seed, 2 * seed, lucks[_i]),
                                 random_run(seed, 2 * seed + 1, lucks[1 + i % 3])};
        struct frs_run there = DIFF(scripts[0], scripts[1]);
        struct frs_run back = FRESHET("diff", "new.db", "base.db", "--format", "csv");
        ck_assert_msg(!*rules_in(there) && !*rules_in(back) && !there.status && !back.status,
                      "seed %d: '%s', and back '%s', between\n%s\n%s", (int)seed, rules_in(there),
                      rules_in(back), scripts[0], scripts[1]);
    }
}
