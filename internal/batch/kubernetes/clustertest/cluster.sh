#!/usr/bin/env bash
# Starts a cluster of one node and an S3 server, and runs a command beside them:
#
#     unshare --net --mount --uts --pid --fork --kill-child --mount-proc cluster.sh FOLDER COMMAND...
#
# They reach only their own loopback, and end with the command. The programs are those that .ci/setup installs.
set -euo pipefail
if [ $$ != 1 ] || [ "$(ip -o link show up | wc -l)" != 0 ]; then
	echo "cluster.sh changes mounts and the network, so it runs only in namespaces of its own" >&2
	exit 2
fi
work=$1
shift
cd "$work"
export PATH=$ASSAY_KUBERNETES/bin:$ASSAY_S3:$PATH HOME=$work KUBECONFIG=$work/kubeconfig

background() { "$@" >"$1.log" 2>&1 & }
await() {
	for _ in $(seq 600); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.5
	done
	tail -n 15 ./*.log >&2
	echo "cluster.sh: gave up waiting for: $*" >&2
	exit 1
}

isolate() {
	ip link set lo up
	hostname not-the-node
	for folder in /run /var/lib /var/log; do mount -t tmpfs tmpfs $folder; done
	# The kubelet sets these for the whole machine unless it finds them set, so it is shown copies.
	mount --bind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
	for setting in vm/overcommit_memory:1 kernel/panic:10 kernel/panic_on_oops:1; do
		copy=$(mktemp sysctl.XXXX)
		echo "${setting#*:}" >"$copy"
		mount --bind "$copy" "/proc/sys/${setting%:*}"
	done
	mount --make-rshared /
}

start_control_plane() {
	openssl genrsa -out accounts.key 2048 2>/dev/null
	printf '%s\n' admin-token,admin,1,system:masters guest-token,guest,2 >users.csv
	cat >kubeconfig <<-END
		{"apiVersion": "v1", "kind": "Config", "current-context": "admin",
		 "clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": true}}],
		 "users": [{"name": "admin", "user": {"token": "admin-token"}}, {"name": "guest", "user": {"token": "guest-token"}}],
		 "contexts": [{"name": "admin", "context": {"cluster": "test", "user": "admin"}},
		              {"name": "guest", "context": {"cluster": "test", "user": "guest", "namespace": "guests"}}]}
	END
	background etcd --data-dir=/run/etcd --listen-peer-urls=http://127.0.0.1:2380 --{listen,advertise}-client-urls=http://127.0.0.1:2379
	background kube-apiserver --etcd-servers=http://127.0.0.1:2379 --{bind,advertise}-address=127.0.0.1 --cert-dir=api \
		--endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --kubelet-preferred-address-types=Hostname \
		--service-account-{key,signing-key}-file=accounts.key --service-account-issuer=https://localhost \
		--token-auth-file=users.csv --authorization-mode=RBAC
	await kubectl get --raw /readyz
	for program in kube-controller-manager kube-scheduler; do
		background $program --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
	done
}

# import NAME makes an image of the folder root, since there is no registry to pull one from.
import() {
	tar -C root -cf layer.tar .
	cat >image.json <<-END
		{"os": "linux", "architecture": "$(dpkg --print-architecture)", "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "1d"]},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | tr -d ' -')"]}}
	END
	echo "[{\"RepoTags\": [\"$1\"], \"Config\": \"image.json\", \"Layers\": [\"layer.tar\"]}]" >manifest.json
	tar -c manifest.json image.json layer.tar | ctr --namespace k8s.io images import - >/dev/null
}

start_runtime() {
	mkdir -p cni root/bin
	mkdir -m 1777 root/tmp
	echo '{"name": "none", "cniVersion": "0.3.1", "plugins": [{"type": "loopback"}]}' >cni/none.conflist
	cat >containerd.toml <<-END
		version = 2
		root = "$work/containerd"
		[plugins]
		"io.containerd.internal.v1.opt".path = "$work/opt"
		[plugins."io.containerd.grpc.v1.cri"]
		cni.conf_dir = "$work/cni"
		sandbox_image = "localhost/bare:1"
		disable_apparmor = true
		disable_hugetlb_controller = true
		restrict_oom_score_adj = true
	END
	background containerd --config containerd.toml
	await ctr version
	cp -L "$ASSAY_KUBERNETES/bin/busybox" root/bin
	for program in $(busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$program"; done
	import localhost/bare:1
	# Like a server's image, this one has a shell and the C libraries, and no assay.
	ldd "$ASSAY_BINARY" | grep -o '/[^ ]*' | xargs cp -L --parents -t root
	import localhost/server:1
}

start_node() {
	cat >kubelet.json <<-END
		{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "address": "127.0.0.1",
		 "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"},
		 "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock", "volumePluginDir": "$work/plugins",
		 "cgroupDriver": "cgroupfs", "cgroupsPerQOS": false, "enforceNodeAllocatable": [], "failSwapOn": false,
		 "makeIPTablesUtilChains": false, "resolvConf": "", "imageGCHighThresholdPercent": 100,
		 "evictionHard": {"memory.available": "100Mi"}, "volumeStatsAggPeriod": "2s"}
	END
	background kubelet --config=kubelet.json --kubeconfig=kubeconfig --hostname-override=localhost --root-dir="$work/kubelet" --cert-dir="$work/node"
	await kubectl wait --for=condition=Ready node/localhost
	# With only a loopback, the node finds no address of its own.
	kubectl patch node localhost --subresource=status --patch='{"status": {"addresses": [{"type": "Hostname", "address": "localhost"}]}}' >/dev/null
}

start_store() {
	unset "${!AWS_@}"
	export AWS_ACCESS_KEY_ID=test-key-id AWS_SECRET_ACCESS_KEY=test-secret-key AWS_REGION=us-east-1
	export AWS_ENDPOINT_URL=http://127.0.0.1:9000 AWS_EC2_METADATA_DISABLED=true
	mkdir -p s3/runs
	MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_UPDATE=off MINIO_BROWSER=off \
		background minio server --address 127.0.0.1:9000 s3
	await busybox wget -q -O - "$AWS_ENDPOINT_URL/minio/health/cluster"
}

isolate
start_store
start_runtime
start_control_plane
start_node
ASSAY_TEST_CLUSTER=$work "$@"
