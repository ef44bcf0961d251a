/* Preloaded into a process, it adds the seconds in the file $CLOCK_STEP (one native int64) to the time of day.
   The monotonic clock stays, as in a real step. Debian's libfaketime cannot do that without breaking time.sleep. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const int64_t SECOND = 1000000000;
static volatile int64_t *step;
static int (*real_clock)(clockid_t, struct timespec *);

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!step) {
        int file = open(getenv("CLOCK_STEP"), O_RDONLY);
        real_clock = dlsym(RTLD_NEXT, "clock_gettime");
        step = mmap(NULL, sizeof *step, PROT_READ, MAP_SHARED, file, 0);
        close(file);
    }
    int failed = real_clock(clock, now);
    if (!failed && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) now->tv_sec += *step;
    return failed;
}

/* Some builds of Python wait for a time of day. The kernel knows nothing of our step, so look at it every 0.25 s. */
int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    for (;;) {
        struct timespec now, until;
        clock_gettime(CLOCK_REALTIME, &now);
        int64_t left = (deadline->tv_sec - now.tv_sec) * SECOND + deadline->tv_nsec - now.tv_nsec;
        clock_gettime(CLOCK_MONOTONIC, &until);
        int64_t nanoseconds = until.tv_nsec + (left < 0 ? 0 : left < SECOND / 4 ? left : SECOND / 4);
        until = (struct timespec){until.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
        int failed = sem_clockwait(semaphore, CLOCK_MONOTONIC, &until);
        if (!failed || errno != ETIMEDOUT || left <= SECOND / 4) return failed;
    }
}

int gettimeofday(struct timeval *now, void *zone) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    TIMESPEC_TO_TIMEVAL(now, &exact);
    return 0;
}

time_t time(time_t *copy) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    return copy ? (*copy = exact.tv_sec) : exact.tv_sec;
}
