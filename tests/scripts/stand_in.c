/*
 * A stand-in for a patched server, which scans a heap file in an order that no real one does. It has
 * the symbols that stepping needs, and nothing else of PostgreSQL's. It starts on a line of input.
 *
 * - It takes the items in strides of 7, and prefetches the tuple that comes two strides later.
 * - It rejects every fifth item, and stores the others without a branch, in memory of their own.
 * - The query takes the odd slots rising and then the even ones falling, and peeks one slot ahead.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE 8192
#define PAGES 4
#define FILENODE 16384
#define CALLED __attribute__((noipa))

struct tag { uint32_t tablespace, database, filenode, fork, block, rest[11]; };
struct scan { struct tag *relation; uint32_t block, buffer; uint16_t *items; int count; };

char *BufferBlocks;
struct tag *BufferDescriptors;
int NBuffers = PAGES;

static char *page_of(struct scan *scan) { return BufferBlocks + (scan->buffer - 1) * PAGE; }
static uint32_t pointer_of(char *page, int item) { return ((volatile uint32_t *) (page + 20))[item]; }
static char *tuple_of(char *page, int item) { return page + (pointer_of(page, item) & 0x7fff); }

CALLED void heap_endscan(struct scan *scan) { free(scan->items); }

/* It reads every header, last to first, which must not be taken for the tests. */
CALLED void heap_page_prune_opt(char *page, int lines)
{
    for (int item = lines; item > 0; item--)
        (void) *(volatile uint32_t *) tuple_of(page, item);
}

CALLED void heapgetpage(struct scan *scan, uint32_t block)
{
    scan->block = block;
    scan->buffer = PAGES - block;
    char *page = page_of(scan);
    int lines = (*(uint16_t *) (page + 12) - 24) / 4, count = 0;

    heap_page_prune_opt(page, lines);
    for (int turn = 0; turn < lines; turn++) {
        int item = turn * 7 % lines + 1;
        __builtin_prefetch(tuple_of(page, (turn + 2) * 7 % lines + 1));
        int has_xmin = *(volatile uint32_t *) tuple_of(page, item) != 0;
        ((volatile uint16_t *) scan->items)[count] = item;
        count += has_xmin & (item % 5 != 0);
    }
    scan->count = count;
}

/* Arithmetic of every width and sign, whose results steer branches, for the interpreter to follow. */
static uint64_t mixed(uint64_t state, int64_t value)
{
    unsigned __int128 wide = (unsigned __int128) state + ((unsigned __int128) (uint64_t) -value << 1);
    uint64_t next = (state ^ (uint64_t) value) * 0x9e3779b97f4a7c15u + (uint64_t) (wide >> 64);

    next ^= (int8_t) next < (int8_t) state ? next >> (state & 63) : (uint64_t) ((int64_t) next >> 7);
    next += (uint16_t) next > (uint16_t) (state >> 9) ? (uint32_t) next << (state & 31) : ~state;
    if ((int32_t) next <= (int32_t) (state >> 3))
        next -= (uint64_t) (int16_t) (next >> 8);
    return next + (next < state) - (uint8_t) (next >> 8);
}

int main(int count, char **arguments)
{
    struct tag relation = {.filenode = FILENODE};
    struct scan scan = {.relation = &relation, .items = calloc(400, 2)};
    FILE *file = count > 1 ? fopen(arguments[1], "r") : NULL;
    uint64_t state = 1;

    BufferBlocks = aligned_alloc(PAGE, PAGES * PAGE);
    BufferDescriptors = calloc(PAGES, sizeof(struct tag));
    for (uint32_t block = 0; block < PAGES; block++) {
        BufferDescriptors[PAGES - 1 - block] = (struct tag) {.filenode = FILENODE, .block = block};
        if (!file || fread(BufferBlocks + (PAGES - 1 - block) * PAGE, PAGE, 1, file) != 1)
            return 1;
    }
    puts("ready");
    fflush(stdout);
    getchar();
    for (uint32_t block = 0; block < PAGES; block++) {
        heapgetpage(&scan, block);
        volatile uint16_t *items = scan.items;
        int odd = scan.count / 2, last_even = (scan.count - 1) / 2 * 2;
        for (int turn = 0; turn < scan.count; turn++) {
            int slot = turn < odd ? 2 * turn + 1 : last_even - 2 * (turn - odd);
            int64_t value;
            memcpy(&value, tuple_of(page_of(&scan), items[slot]) + 24, sizeof value);
            state = mixed(state, value) + (turn + 1 < odd ? items[slot + 2] : 0);
        }
    }
    heap_endscan(&scan);
    return state == 0;
}
