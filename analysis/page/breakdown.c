/* Each device's time in parts that add up to its span: what ran, and else why nothing did. */
#include <math.h>

#include "analysis/explain/explain.h"
#include "analysis/page/figures.h"
#include "analysis/page/html.h"

enum part {
    COMPUTE,
    COPIES,
    COMMUNICATION,
    PEERS,
    HOST_LATE,
    HOST_IN_CALL,
    LAUNCHES,
    OTHER_IDLE,
    PARTS
};

/* The colours are the timeline's. */
static const struct {
    const char *name, *colour;
    const char *causes; /* of an idle part, in SQL */
} parts[PARTS] = {
    [COMPUTE] = {"Kernels", "#009e73", NULL},
    [COPIES] = {"Copies, exposed", "#56b4e9", NULL},
    [COMMUNICATION] = {"Communication, exposed", "#cc79a7", NULL},
    [PEERS] = {"Waiting for other ranks, exposed", "#ecc9dc", NULL},
    [HOST_LATE] = {"Idle: the host was late", "#e69f00", "'host_late'"},
    [HOST_IN_CALL] = {"Idle: the host was in a sync or a call", "#d55e00", "'sync', 'cuda_call'"},
    [LAUNCHES] = {"Idle: launches on their way", "#f0e442", "'launch', 'dispatch'"},
    [OTHER_IDLE] = {"Idle: other causes", "#8a8f98", NULL},
};

enum {
    SHOWN_NAMES = 3,
};
#define LEAST_SHARE 0.0005

struct device {
    char name[128];
    double ns[PARTS];
    double span_ns;
};

/* Its times are those of a mean step, if every run has steps, and else of the report's span. */
struct breakdown {
    sqlite3 *db;
    const char *label;
    int64_t steps; /* 0 unless the report is about the steady steps of one loop */
    double divisor;
    FRS_VEC(struct device) devices;
    struct device mean;
};

static int keep_device(sqlite3_stmt *row, void *context)
{
    struct breakdown *run = context;
    struct device device = {.span_ns = sqlite3_column_double(row, 1) / run->divisor};
    snprintf(device.name, sizeof device.name, "%s", sqlite3_column_text(row, 0));
    device.ns[OTHER_IDLE] = device.span_ns;
    for (enum part part = 0; part < OTHER_IDLE; part++) {
        device.ns[part] = sqlite3_column_double(row, 2 + (int)part) / run->divisor;
        device.ns[OTHER_IDLE] -= device.ns[part];
    }
    return frs_vec_push(&run->devices, device);
}

static int read_devices(struct breakdown *run)
{
    sqlite3_str *sql = sqlite3_str_new(run->db);
    sqlite3_str_appendall(sql, "SELECT device, span_ns, compute_ns, "
                               "busy_ns - compute_ns - exposed_nccl_ns, exposed_transfer_ns, "
                               "exposed_nccl_ns - exposed_transfer_ns");
    for (enum part part = HOST_LATE; part < OTHER_IDLE; part++)
        sqlite3_str_appendf(sql, ", total(i.idle_ns) FILTER (WHERE cause IN (%s))",
                            parts[part].causes);
    sqlite3_str_appendall(sql, " FROM device_time JOIN device_labels USING (device_id) "
                               "LEFT JOIN idle_causes i USING (device_id) "
                               "LEFT JOIN devices d ON d.id = device_id "
                               "LEFT JOIN processes p ON p.id = d.process_id "
                               "GROUP BY device_id ORDER BY p.rank, device_id");
    sqlite3_stmt *statement;
    int err = frs_db_prepare_built(run->db, sql, &statement);
    err = err ? err : frs_db_each(statement, keep_device, run);
    frs_vec_each(device, &run->devices) {
        run->mean.span_ns += device->span_ns / (double)run->devices.count;
        for (enum part part = 0; part < PARTS; part++)
            run->mean.ns[part] += device->ns[part] / (double)run->devices.count;
    }
    return err;
}

struct names {
    FILE *out;
    const struct breakdown *run;
};

static int write_name(sqlite3_stmt *row, void *context)
{
    const struct names *names = context;
    const struct breakdown *run = names->run;
    double ns = sqlite3_column_double(row, 1) / run->divisor / (double)run->devices.count;
    if (ns >= run->mean.span_ns / 100)
        frs_html_element(names->out, "div", "%s: %s", sqlite3_column_text(row, 0),
                         frs_duration(llround(ns)).text);
    return 0;
}

/* Copies and collectives are left unnamed, since the views add up their hidden time too. */
static int write_names(FILE *out, const struct breakdown *run, enum part part)
{
    if (part != COMPUTE && part < HOST_LATE)
        return 0;
    sqlite3_str *sql = sqlite3_str_new(run->db);
    if (part == COMPUTE) {
        sqlite3_str_appendall(sql,
                              "SELECT brief(name), busy_ns FROM kernel_time "
                              "WHERE kind = 'kernel' AND name NOT IN "
                              "(SELECT short_name(name) FROM (SELECT DISTINCT name FROM ops "
                              "WHERE id IN (SELECT op_id FROM collectives) AND name IS NOT NULL))");
    } else if (part == OTHER_IDLE) {
        sqlite3_str_appendf(sql,
                            "SELECT cause, sum(idle_ns) FROM idle_causes "
                            "WHERE cause NOT IN (%s, %s, %s) GROUP BY 1",
                            parts[HOST_LATE].causes, parts[HOST_IN_CALL].causes,
                            parts[LAUNCHES].causes);
    } else {
        sqlite3_str_appendf(sql,
                            "SELECT brief(name), sum(idle_ns) FROM idle_causes "
                            "WHERE cause IN (%s) AND name IS NOT NULL GROUP BY name",
                            parts[part].causes);
    }
    sqlite3_str_appendf(sql, " ORDER BY 2 DESC LIMIT %d", SHOWN_NAMES);
    sqlite3_stmt *statement;
    int err = frs_db_prepare_built(run->db, sql, &statement);
    return err ? err : frs_db_each(statement, write_name, &(struct names){out, run});
}

static bool is_shown(const struct breakdown *runs, size_t count, enum part part)
{
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= runs[i].mean.ns[part] > LEAST_SHARE * runs[i].mean.span_ns;
    return found;
}

static int write_part(FILE *out, const struct breakdown *run, enum part part, bool is_first,
                      double longest_ns)
{
    fputs("<tr>", out);
    frs_html_element(out, "td class='label'", "%s", is_first ? parts[part].name : "");
    frs_html_element(out, "td class='label note'", "%s", run->label);
    frs_html_element(out, "td class='number'", "%s",
                     frs_duration(llround(run->mean.ns[part])).text);
    frs_html_element(out, "td class='number'", "%.1f%%",
                     100 * run->mean.ns[part] / run->mean.span_ns);
    fputs("<td class='bars'>", out);
    frs_html_bar(out, parts[part].colour, run->mean.ns[part] / longest_ns, NULL);
    fputs("</td><td class='note'>", out);
    int err = write_names(out, run, part);
    fputs("</td></tr>\n", out);
    return err;
}

static int write_parts(FILE *out, const struct breakdown *runs, size_t count, bool has_steps)
{
    frs_html_element(out, "h2", "Where %s goes", has_steps ? "a step" : "the time");
    double longest_ns = 1;
    for (const struct breakdown *run = runs; run < runs + count; run++) {
        frs_html_element(out, "p", "%s%s%s %s on the %sdevice.", run->label,
                         *run->label ? ": " : "",
                         has_steps ? "The mean step takes" : "The parts add up to",
                         frs_duration(llround(run->mean.span_ns)).text,
                         run->devices.count > 1 ? "average " : "");
        for (enum part part = 0; part < PARTS; part++)
            longest_ns = fmax(longest_ns, run->mean.ns[part]);
    }
    fputs("<table class='wide'>\n<tr><th colspan='5'></th><th>Most of all in</th></tr>\n", out);
    int err = 0;
    for (enum part part = 0; part < PARTS; part++)
        for (size_t i = 0; !err && i < count && is_shown(runs, count, part); i++)
            err = write_part(out, &runs[i], part, i == 0, longest_ns);
    fputs("</table>\n", out);
    frs_html_element(
        out, "p class='note'",
        "Exposed time has no kernel beside it. The rest is counted once, as the kernel's.");
    return err;
}

static void write_device(FILE *out, const struct device *device, const char *label,
                         double longest_ns)
{
    fputs("<tr>", out);
    frs_html_element(out, "td class='label'", "%s%s%s", label, *label ? ": " : "", device->name);
    fputs("<td class='wide'><div class='stack'>", out);
    for (enum part part = 0; part < PARTS; part++) {
        char tooltip[96];
        snprintf(tooltip, sizeof tooltip, "%s: %s", parts[part].name,
                 frs_duration(llround(device->ns[part])).text);
        if (device->ns[part] > 0)
            frs_html_bar(out, parts[part].colour, device->ns[part] / longest_ns, tooltip);
    }
    fputs("</div></td>", out);
    frs_html_element(out, "td class='number'", "%s",
                     frs_duration(llround(device->ns[COMPUTE])).text);
    frs_html_element(out, "td class='number'", "%s", frs_duration(llround(device->ns[PEERS])).text);
    fputs("</tr>\n", out);
}

static void write_ranks(FILE *out, const struct breakdown *runs, size_t count)
{
    double longest_ns = 1;
    bool has_several = false;
    for (size_t i = 0; i < count; i++) {
        has_several |= runs[i].devices.count > 1;
        frs_vec_each(device, &runs[i].devices)
            longest_ns = fmax(longest_ns, device->span_ns);
    }
    if (!has_several)
        return;
    frs_html_element(out, "h2", "Ranks side by side");
    fputs("<p class='note'>", out);
    for (enum part part = 0; part < PARTS; part++)
        if (is_shown(runs, count, part))
            frs_html_key(out, parts[part].colour, parts[part].name);
    fputs("</p>\n<table class='wide'>\n<tr><th colspan='2'></th><th class='number'>Kernels</th>"
          "<th class='number'>Waiting for others</th></tr>\n",
          out);
    for (size_t i = 0; i < count; i++)
        frs_vec_each(device, &runs[i].devices)
            write_device(out, device, runs[i].label, longest_ns);
    fputs("</table>\n", out);
    if (is_shown(runs, count, PEERS))
        frs_html_element(out, "p class='note'",
                         "The rank that waits least is the one that the others wait for.");
}

int frs_draw_breakdown(FILE *out, const struct frs_drawn_runs *runs)
{
    struct breakdown all[FRS_MOST_RUNS] = {0};
    bool has_steps = true, has_time = true;
    int err = 0;
    for (size_t i = 0; !err && i < runs->count; i++) {
        all[i] = (struct breakdown){.db = runs->reports[i]->db, .label = frs_run_label(runs, i)};
        err = frs_db_read_int(all[i].db,
                              "SELECT coalesce(max(steady) * (max(loop) = 1 AND min(steady) = "
                              "max(steady) AND is_steady AND range IS NULL), 0) FROM loops, focus",
                              &all[i].steps);
        has_steps &= all[i].steps > 0;
    }
    for (size_t i = 0; !err && i < runs->count; i++) {
        all[i].divisor = has_steps ? (double)all[i].steps : 1;
        err = read_devices(&all[i]);
        has_time &= all[i].mean.span_ns > 0;
    }
    if (!err && has_time)
        err = write_parts(out, all, runs->count, has_steps);
    if (!err && has_time)
        write_ranks(out, all, runs->count);
    for (size_t i = 0; i < runs->count; i++)
        frs_vec_free(&all[i].devices);
    return err;
}
