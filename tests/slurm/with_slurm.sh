#!/bin/sh
# Run a command beside a single-node Slurm: with_slurm.sh COMMAND [ARGUMENT ...]
# Both live in namespaces of their own, so the host's network, Slurm and munge are out of reach. When this script ends,
# however it ends, the kernel kills every process in them and drops Slurm's state.
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [ $$ -ne 1 ] || [ "${1-}" != --inside ]; then
    for tool in slurmctld slurmd sbatch munged mungekey ip unshare setpriv; do
        if ! command -v $tool >/dev/null; then
            echo "$tool is missing; run: apt-get install slurmctld slurmd slurm-client munge iproute2" >&2
            exit 1
        fi
    done
    if [ "$(id -u)" -ne 0 ]; then
        echo "Starting Slurm needs root; run: sudo make test-slurm" >&2
        exit 1
    fi
    # In the background, because a shell may put off a signal until its foreground command ends.
    setpriv --pdeathsig KILL unshare --net --uts --ipc --pid --mount-proc --kill-child sh "$0" --inside "$@" &
    wait $!
    exit
fi
shift

# Slurm's default folder, since Snakemake's job steps drop SLURM_CONF. Only these namespaces see the mount.
state=/etc/slurm
mount -t tmpfs -o mode=755 slurm $state
cp "$(dirname "$0")/slurm.conf" $state
unset $(env | grep -Eo '^(SLURM|SBATCH|SRUN|SQUEUE|SINFO|SNAKEMAKE)_[A-Z_]+')

hostname localhost
ip link set lo up
# The resolver gives no IPv4 answers while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo

mkdir $state/controller $state/spool
# An empty file stands for the GPU, so that a job can ask for one.
touch $state/gpu0
echo "Name=gpu File=$state/gpu0" >$state/gres.conf
mungekey --create --keyfile $state/munge.key
munged --key-file $state/munge.key --socket $state/munge.socket --pid-file $state/munge.pid \
    --log-file $state/munge.log --seed-file $state/munge.seed
slurmctld
slurmd

tries=0
until [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; do
    if [ $((tries += 1)) -gt 30 ]; then
        tail -n 20 $state/*.log >&2
        echo "Slurm did not start; its logs are above" >&2
        exit 1
    fi
    sleep 1
done

# Not exec: as the first process of the namespace, this shell has to reap the daemons' children.
RELULAB_TEST_SLURM=1 "$@" || {
    status=$?
    tail -n 20 $state/slurm*.log >&2
    exit $status
}
