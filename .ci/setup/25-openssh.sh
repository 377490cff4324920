# ssh-keygen and ssh-agent, which our signatures are held against.
if ! command -v ssh-keygen >/dev/null || ! command -v ssh-agent >/dev/null; then
	[ -x "$ASSAY_CACHE/openssh/bin/ssh-keygen" ] || micromamba create -y -q -p "$ASSAY_CACHE/openssh" -c conda-forge openssh
	export PATH="$PATH:$ASSAY_CACHE/openssh/bin"
fi
