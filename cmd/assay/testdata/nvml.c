// A stand-in for NVML, with three cards on each node, and a stranger on each but the last. A server is on the first card
// of its line in server.pid, beside this library, which under Slurm has the node's name before the dot.
// Like an old driver, it lacks some functions.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long long u64;
typedef struct { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; } process;
enum { OK = 0, INSUFFICIENT_SIZE = 7 };

static int cards[3];

static const char *node(void) { return getenv("SLURMD_NODENAME") ?: ""; }

int nvmlInit_v2(void) { return OK; }
int nvmlShutdown(void) { return OK; }
const char *nvmlErrorString(int status) { return "error"; }
int nvmlSystemGetDriverVersion(char *text, unsigned n) { strncpy(text, "470.82", n); return OK; }
int nvmlDeviceGetCount_v2(unsigned *n) { *n = 3; return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned i, int **card) { *card = &cards[i]; return OK; }
int nvmlDeviceGetName(int *card, char *text, unsigned n) { strncpy(text, "NVIDIA A100-SXM4-80GB", n); return OK; }
int nvmlDeviceGetUUID(int *card, char *text, unsigned n) { snprintf(text, n, "GPU-%s%d", node(), (int)(card - cards)); return OK; }
int nvmlDeviceGetPowerUsage(int *card, unsigned *milliwatts) { *milliwatts = 300000; return OK; }
int nvmlDeviceGetUtilizationRates(int *card, unsigned *percent) { percent[0] = 90; percent[1] = 40; return OK; }
int nvmlDeviceGetCurrentClocksThrottleReasons(int *card, u64 *reasons) { *reasons = 1; return OK; }

int nvmlDeviceGetMemoryInfo(int *card, u64 *bytes) {
	bytes[0] = 80ULL << 30, bytes[1] = 20ULL << 30, bytes[2] = 60ULL << 30;
	return OK;
}

int nvmlDeviceGetTotalEnergyConsumption(int *card, u64 *millijoules) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	*millijoules = 300000 * (now.tv_sec + now.tv_nsec / 1e9);
	return OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(int *card, unsigned *n, process *list) {
	const char *move = getenv("STRANGERS_MOVE");
	int moved = move && *move && access("given", F_OK) == 0, index = card - cards, on;
	unsigned pids[8] = {1, 0}, found = (index < 2) != moved;
	char text[1000];
	snprintf(text, sizeof text, "%s/server%s.pid", getenv("LD_LIBRARY_PATH"), node());
	FILE *file = fopen(text, "r");
	if (file) {
		while (found < 8 && fgets(text, sizeof text, file))
			found += sscanf(text, "%u %d", &pids[found], &on) == 2 && on == index && kill(pids[found], 0) == 0;
		fclose(file);
	}
	unsigned room = *n;
	*n = found;
	if (room < found) return INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < found; i++) list[i].pid = pids[i];
	return OK;
}
