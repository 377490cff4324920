# Slurm and MUNGE. The tests start a cluster of their own, so the packages' daemons are neither started nor enabled.
if [ ! -x /usr/sbin/slurmctld ] || [ ! -x /usr/sbin/slurmd ] || [ ! -x /usr/sbin/munged ] || [ ! -x /usr/bin/sbatch ]; then
	(
		if [ ! -e /usr/sbin/policy-rc.d ]; then
			trap 'rm /usr/sbin/policy-rc.d' EXIT
			printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
			chmod +x /usr/sbin/policy-rc.d
		fi
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends slurmctld slurmd slurm-client munge >/dev/null
		if command -v systemctl >/dev/null; then systemctl disable --quiet slurmctld slurmd munge; fi
	)
fi
export ASSAY_SLURM=/usr/sbin
