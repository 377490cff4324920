# Kubernetes and a container runtime. They are only unpacked: the tests start a cluster of their own.
export ASSAY_KUBERNETES="$ASSAY_CACHE/kubernetes-1.34.3"
if [ ! -e "$ASSAY_KUBERNETES/complete" ]; then
	(
		rm -rf "$ASSAY_KUBERNETES"
		micromamba create -y -q -p "$ASSAY_KUBERNETES" -c conda-forge \
			kubernetes-{server,node,client}=1.34.3 etcd
		mkdir "$ASSAY_KUBERNETES/debian"
		cd "$ASSAY_KUBERNETES/debian"
		apt-get download -qq containerd runc busybox-static || { apt-get update -qq && apt-get download -qq containerd runc busybox-static; }
		for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
		for program in usr/bin/{containerd*,ctr} usr/sbin/runc bin/busybox; do ln -s "$PWD/$program" ../bin/; done
		touch ../complete
	)
fi
