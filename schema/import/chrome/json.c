#include "schema/import/chrome/json.h"

#include <ctype.h>
#include <json.h>
#include <string.h>

#include "schema/rows.h"

enum {
    /* How far a string's end is sought among unescaped quotes, which keeps mending linear. */
    MAX_MENDED_BYTES = 16 << 10,
    MAX_REPAIRS = 16,
    MAX_KEY_BYTES = 80,
    SHORT_STRING_BYTES = 16,
    SAFE_DIGITS = 18,
    MAX_EXPONENT = 1000,
    ASCII_SUBSTITUTE = 0x1a,
};

struct scanner {
    const char *at;
    const char *end;
    bool mends;
    int repairs;
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool begins_with(const char *at, const char *end, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(end - at) >= size && memcmp(at, text, size) == 0;
}

static bool is_at_comment(const char *at, const char *end)
{
    return begins_with(at, end, "//") || begins_with(at, end, "/*") || begins_with(at, end, "#");
}

const char *frs_json_skip_comments(const char *at, const char *end)
{
    while (is_at_comment(at = frs_json_skip_space(at, end), end)) {
        const char *after = at;
        bool is_block = begins_with(at, end, "/*");
        while (after < end && (is_block ? !begins_with(after, end, "*/") : !strchr("\r\n", *after)))
            after++;
        after += is_block && after < end ? strlen("*/") : 0;
        /* What has an event in it is damage that only looks like a comment. */
        if (memmem(at, after - at, "\"ph\"", strlen("\"ph\"")))
            break;
        at = after;
    }
    return at;
}

/* As memchr(). Most strings are so short that the call would cost more than the search. */
static inline const char *find_quote(const char *at, const char *end)
{
    if (end - at >= SHORT_STRING_BYTES) {
#pragma GCC unroll 16
        for (int i = 0; i < SHORT_STRING_BYTES; i++)
            if (at[i] == '"')
                return at + i;
        at += SHORT_STRING_BYTES;
    }
    return memchr(at, '"', end - at);
}

/* From a string's opening quote to after its closing one; NULL if it has none. */
static inline const char *skip_string(const char *quote, const char *end)
{
    while ((quote = find_quote(quote + 1, end))) {
        const char *backslash = quote;
        while (backslash[-1] == '\\')
            backslash--;
        if ((quote - backslash) % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

static int scan_string(struct scanner *scanner)
{
    const char *after = skip_string(scanner->at, scanner->end);
    scanner->at = after ? after : scanner->at;
    return after ? 0 : FRS_JSON_SHORT;
}

/* An event's name may hold any punctuation, so only another of the event's keys ends it. */
static bool may_follow_string(const char *at, const char *end, bool is_name)
{
    static const char *const event_keys[] = {"\"pid\"", "\"tid\"", "\"ts\"",  "\"dur\"",
                                             "\"cat\"", "\"ph\"",  "\"args\""};
    at = frs_json_skip_space(at, end);
    if (!begins_with(at, end, ","))
        return !is_name && (begins_with(at, end, "}") || begins_with(at, end, "]"));
    at = frs_json_skip_space(at + 1, end);
    for (size_t i = 0; i < FRS_COUNT(event_keys); i++) {
        if (begins_with(at, end, is_name ? event_keys[i] : "\""))
            return true;
    }
    return false;
}

static int mend_string(struct scanner *scanner, bool is_name)
{
    const char *end = scanner->at + FRS_MIN(scanner->end - scanner->at, MAX_MENDED_BYTES);
    for (const char *at = scanner->at + 1; at < end && !begins_with(at, end, "\"ph\""); at++) {
        if (*at == '"' && may_follow_string(at + 1, end, is_name)) {
            scanner->at = at + 1;
            return 0;
        }
    }
    return scan_string(scanner);
}

/* In an object, a comma before a digit is no separator: a locale put it in the number. */
static int scan_word(struct scanner *scanner, bool is_member)
{
    const char *at = scanner->at;
    for (; at < scanner->end; at++) {
        if (is_digit(*at) || *at == '.')
            continue;
        bool is_in_number = *at == ',' && is_member && at > scanner->at && is_digit(at[-1]) &&
                            (at + 1 == scanner->end || is_digit(at[1]));
        if (!is_in_number &&
            (*at == ',' || (!isalpha((unsigned char)*at) && *at != '-' && *at != '+')))
            break;
    }
    if (at == scanner->end)
        return FRS_JSON_SHORT;
    bool is_missing = at == scanner->at;
    scanner->at = at;
    return is_missing && !scanner->mends ? FRS_JSON_BROKEN : 0;
}

/* Moves to the next token, and returns its first character; -1 at the end. */
static inline int peek(struct scanner *scanner)
{
    scanner->at = frs_json_skip_space(scanner->at, scanner->end);
    return scanner->at < scanner->end ? (unsigned char)*scanner->at : -1;
}

static int expect(struct scanner *scanner, char wanted)
{
    int next = peek(scanner);
    return next == wanted ? 0 : next < 0 ? FRS_JSON_SHORT : FRS_JSON_BROKEN;
}

static int scan_key(struct scanner *scanner, struct frs_json *key)
{
    int status = expect(scanner, '"');
    key->at = scanner->at;
    if (!status)
        status = scan_string(scanner);
    key->size = scanner->at - key->at;
    if (!status)
        status = expect(scanner, ':');
    scanner->at += !status;
    return status;
}

static int scan_items(struct scanner *scanner, int depth, struct frs_json_object *object);

static int scan_value(struct scanner *scanner, int depth, struct frs_json_member *member,
                      struct frs_json_object *object)
{
    int first = peek(scanner);
    const char *start = scanner->at;
    int status;
    if (first == '{' || first == '[')
        status = scan_items(scanner, depth + 1, first == '{' ? object : NULL);
    else if (first != '"')
        status = scan_word(scanner, member->key.at);
    else if (scanner->mends)
        status = mend_string(scanner, depth == 1 && frs_json_equals(member->key, "name"));
    else
        status = scan_string(scanner);
    member->value = (struct frs_json){start, scanner->at - start, scanner->mends};
    return status;
}

static bool is_at_key(const char *at, const char *end)
{
    const char *quote =
        *at == '"' ? memchr(at + 1, '"', FRS_MIN(end - at - 1, MAX_KEY_BYTES)) : NULL;
    return quote && isalpha((unsigned char)at[1]) &&
           begins_with(frs_json_skip_space(quote + 1, end), end, ":");
}

/* Goes on from `at` to the next key or the object's end, but never into another event. */
static int skip_damage(struct scanner *scanner, const char *at)
{
    if (++scanner->repairs > MAX_REPAIRS)
        return FRS_JSON_BROKEN;
    for (const char *start = at; at < scanner->end; at++) {
        if (*at == '{' || at - start > MAX_MENDED_BYTES)
            return FRS_JSON_BROKEN;
        if (*at == '}' || is_at_key(at, scanner->end)) {
            scanner->at = at;
            return 0;
        }
    }
    return FRS_JSON_SHORT;
}

/* An item and the comma after it. */
static int scan_item(struct scanner *scanner, int depth, char closer,
                     struct frs_json_member *member, const struct frs_json_object *object)
{
    const char *start = scanner->at;
    int status = closer == '}' ? scan_key(scanner, &member->key) : 0;
    bool may_mend = scanner->mends && closer == '}';
    if (status == FRS_JSON_BROKEN && may_mend) {
        member->key.size = 0;
        return *start == '{' ? status : skip_damage(scanner, start + 1);
    }
    bool is_inner =
        !status && object && object->inner && frs_json_equals(member->key, object->inner_key);
    if (!status)
        status = scan_value(scanner, depth, member, is_inner ? object->inner : NULL);
    bool has_value = !status;
    int next = has_value ? peek(scanner) : closer;
    if (next == ',')
        scanner->at++;
    else if (next != closer)
        status = next < 0 ? FRS_JSON_SHORT : FRS_JSON_BROKEN;
    if (status != FRS_JSON_BROKEN || !may_mend)
        return status;
    if (has_value &&
        (is_at_key(scanner->at, scanner->end) || is_at_comment(scanner->at, scanner->end)))
        return skip_damage(scanner, scanner->at);
    member->value.size = 0;
    return skip_damage(scanner, has_value ? scanner->at : member->value.at);
}

/* NULL unless it comes next. */
static inline const char *find_token(const char *at, const char *end, char token)
{
    at = frs_json_skip_space(at, end);
    return at < end && *at == token ? at : NULL;
}

/*
 * Nearly every member is `"key": ` and a string or a number, and is followed by another or by the
 * object's end. This takes those, and leaves the first that is anything else to scan_item().
 */
static int scan_plain_members(struct scanner *scanner, struct frs_json_object *object)
{
    const char *at = scanner->at, *end = scanner->end;
    while (at < end && *at == '"') {
        const char *colon = skip_string(at, end);
        if (!colon || colon == end || *colon != ':')
            break;
        const char *value = frs_json_skip_space(colon + 1, end), *after = value;
        if (value < end && *value == '"')
            after = skip_string(value, end);
        else
            while (after < end && (is_digit(*after) || *after == '.'))
                after++;
        if (!after || after == value || after == end)
            break;
        const char *next =
            *after == ',' ? find_token(after + 1, end, '"') : find_token(after, end, '}');
        if (!next)
            break;
        if (frs_vec_push(&object->members, (struct frs_json_member){{at, colon - at, false},
                                                                    {value, after - value, false}}))
            return -ENOMEM;
        at = next;
    }
    scanner->at = at;
    return 0;
}

static int scan_items(struct scanner *scanner, int depth, struct frs_json_object *object)
{
    if (depth > FRS_JSON_MAX_DEPTH)
        return frs_fail(-E2BIG, "its JSON is nested more than %d deep", FRS_JSON_MAX_DEPTH);
    char closer = *scanner->at++ == '{' ? '}' : ']';
    while (peek(scanner) != closer) {
        int status = object && !scanner->mends ? scan_plain_members(scanner, object) : 0;
        if (!status && peek(scanner) == closer)
            break;
        struct frs_json_member member = {0};
        status = status ? status : scan_item(scanner, depth, closer, &member, object);
        if (!status && object)
            status = frs_vec_push(&object->members, member);
        if (status)
            return status;
    }
    scanner->at++;
    return 0;
}

int frs_json_scan(struct frs_json text, struct frs_json *value, struct frs_json_object *object)
{
    struct scanner scanner = {text.at, text.at + text.size, text.is_mended, 0};
    struct frs_json_member member = {0};
    for (struct frs_json_object *each = object; each; each = each->inner)
        each->members.count = 0;
    int status = scan_value(&scanner, 0, &member, object);
    *value = member.value;
    return status;
}

int frs_json_members(struct frs_json value, struct frs_json_object *object)
{
    object->members.count = 0;
    int status = value.size ? frs_json_scan(value, &value, object) : 0;
    return FRS_MIN(status, 0);
}

bool frs_json_next(struct frs_json array, struct frs_json *element)
{
    if (!array.size || *array.at != '[')
        return false;
    const char *end = array.at + array.size;
    const char *at = element->at ? frs_json_skip_space(element->at + element->size, end) : array.at;
    if (at == end || *at == ']')
        return false;
    struct frs_json rest = {at + 1, end - at - 1, array.is_mended};
    return frs_json_scan(rest, element, NULL) == 0 && element->size > 0;
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

/* Reads "e+12" or nothing, up to `end`. */
static bool read_exponent(const char *at, const char *end, int *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if (*at != 'e' && *at != 'E')
        return false;
    int sign = ++at < end && *at == '-' ? -1 : 1;
    at += at < end && (*at == '-' || *at == '+');
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end; at++)
        *exponent = FRS_MIN(*exponent * 10 + (*at - '0'), MAX_EXPONENT);
    *exponent *= sign;
    return true;
}

/*
 * Writes a locale's number as JSON does. Its commas group thousands if it also has a point or
 * several commas, or if it is a count with three digits after the comma.
 */
static struct frs_json without_commas(struct frs_json value, int decimals, char *text)
{
    const char *comma = memchr(value.at, ',', value.size);
    const char *end = value.at + value.size - (*value.at == '"');
    const char *point = memrchr(value.at, '.', value.size);
    bool groups = (point && point > comma) || comma != memrchr(value.at, ',', value.size) ||
                  (!decimals && !point && end - comma == 4);
    size_t size = 0;
    for (const char *at = value.at; at < value.at + value.size; at++) {
        if (*at != (groups ? ',' : '.'))
            text[size++] = (char)(*at == ',' ? '.' : *at);
    }
    return (struct frs_json){text, size, false};
}

/* Puts digits after those of *number. False if there is anything else among them. */
static inline bool append_digits(uint64_t *number, const char *at, const char *end)
{
    for (; at < end && is_digit(*at); at++)
        *number = 10 * *number + (*at - '0');
    return at == end;
}

/* Most numbers are digits, with just the decimals that are wanted. FRS_NULL for any other. */
static inline int64_t read_digits(struct frs_json value, int decimals)
{
    if (value.size <= (decimals ? (size_t)decimals + 1 : 0) || value.size > SAFE_DIGITS)
        return FRS_NULL;
    const char *end = value.at + value.size, *point = decimals ? end - decimals - 1 : end;
    uint64_t number = 0;
    bool is_plain = append_digits(&number, value.at, point) &&
                    (!decimals || (*point == '.' && append_digits(&number, point + 1, end)));
    return is_plain ? (int64_t)number : FRS_NULL;
}

static int64_t read_any_number(struct frs_json value, int decimals)
{
    char text[48];
    if (value.size < sizeof text && memchr(value.at, ',', value.size))
        value = without_commas(value, decimals, text);
    if (!value.size)
        return FRS_NULL;
    bool is_quoted = *value.at == '"';
    const char *at = value.at + is_quoted;
    const char *end = value.at + value.size - is_quoted;
    bool is_negative = at < end && *at == '-';
    at += is_negative;
    const char *point = skip_digits(at, end);
    const char *digits_end = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
    int exponent;
    if (point == at || !read_exponent(digits_end, end, &exponent))
        return FRS_NULL;

    int64_t number = 0;
    for (ptrdiff_t left = point - at + exponent + decimals; left >= 0; left--) {
        at += at == point && at < digits_end;
        int digit = at < digits_end ? *at++ - '0' : 0;
        /* The digit after the last one rounds. */
        if (__builtin_mul_overflow(number, left ? 10 : 1, &number) ||
            __builtin_add_overflow(number, left ? digit : digit >= 5, &number))
            return FRS_NULL;
    }
    return is_negative ? -number : number;
}

int64_t frs_json_number(struct frs_json value, int decimals)
{
    int64_t plain = read_digits(value, decimals);
    return plain != FRS_NULL || !value.size ? plain : read_any_number(value, decimals);
}

static int keep_text(struct frs_json_buffer *buffer, const char *bytes, size_t size)
{
    int err = frs_check_text_length(size);
    if (!err)
        err = frs_vec_reserve(&buffer->bytes, size + 1);
    if (err)
        return err;
    char *text = memcpy(buffer->bytes.items, bytes, size);
    text[size] = '\0';
    for (const char *nul = bytes; (nul = memchr(nul, '\0', bytes + size - nul)); nul++)
        text[nul - bytes] = ASCII_SUBSTITUTE;
    return 0;
}

const char *frs_json_compact(struct frs_json value, struct frs_json_buffer *buffer, int *err)
{
    if (*err || !value.size || *value.at != '[' || value.size > FRS_MAX_TEXT_BYTES ||
        (*err = keep_text(buffer, value.at, value.size)))
        return NULL;
    char *out = buffer->bytes.items;
    bool is_quoted = false, is_escaped = false;
    for (const char *at = out; *at; at++) {
        is_quoted ^= *at == '"' && !is_escaped;
        is_escaped = *at == '\\' && !is_escaped;
        if (is_quoted || !isspace((unsigned char)*at))
            *out++ = *at;
    }
    *out = '\0';
    return buffer->bytes.items;
}

/*
 * In torch\nn\functional.py the backslashes happen to make escapes. A writer that escapes would
 * have doubled them, so a text with single ones only, and with a drive or a file's name, is a path.
 */
static bool is_windows_path(const char *text)
{
    bool has_control = false;
    for (const char *at = text; (at = strchr(at, '\\')); at++) {
        if (!at[1] || strchr("\\\"/", at[1]))
            return false;
        has_control |= at[1] != 'u';
    }
    const char *drive = strstr(text, ":\\");
    if (drive && drive > text && isupper((unsigned char)drive[-1]) &&
        (drive - 1 == text || !isalnum((unsigned char)drive[-2])) &&
        isalnum((unsigned char)drive[2]))
        return has_control;
    const char *name = strrchr(text, '\\');
    return has_control && strncmp(name + strcspn(name, ". /"), ".py", 3) == 0;
}

/* A string whose escapes make no sense was never escaped. */
static int keep_unescaped(struct frs_json_buffer *buffer, struct frs_json value)
{
    struct json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return frs_fail_memory();
    struct json_object *string = json_tokener_parse_ex(tokener, value.at, (int)value.size);
    int err =
        string && json_tokener_get_parse_end(tokener) == value.size
            ? keep_text(buffer, json_object_get_string(string), json_object_get_string_len(string))
            : 0;
    json_object_put(string);
    json_tokener_free(tokener);
    return err;
}

const char *frs_json_text(struct frs_json value, struct frs_json_buffer *buffer, int *err)
{
    if (*err || value.size < 2 || *value.at != '"')
        return NULL;
    *err = keep_text(buffer, value.at + 1, value.size - 2);
    if (!*err && memchr(value.at, '\\', value.size) && !is_windows_path(buffer->bytes.items))
        *err = keep_unescaped(buffer, value);
    return *err ? NULL : buffer->bytes.items;
}
