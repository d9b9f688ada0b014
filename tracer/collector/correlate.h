/*
 * The join. A call says what was enqueued, on which stream and by whom; a record that comes later,
 * perhaps seconds later and from another thread, says when it ran. An op's row needs both.
 *
 * As a call enters, its op gets an id and waits in pending.h under a key: CUPTI's correlation id,
 * or libfreshet's token. The record is looked up by that key, never by time. It adds its times and
 * whatever only the driver knew, and the row is written. A graph launch waits for one record for
 * each node, matched by the node's number.
 *
 * This assumes that a call is read before its records, which process.c ensures, but not that calls
 * and records pair off. Several calls may share an id, and are then chained as siblings and told
 * apart by the kind of op. One call may leave more records than it promised, so it is kept for a
 * while after it is settled. A record of no known call gets a row with no call, unless a capture
 * window explains it; a call whose record never comes gets a row with no times, and a note.
 */
#pragma once

#include "tracer/collector/handler.h"

frs_record_handler frs_on_op_ran, frs_on_gpu_op, frs_on_stall;
