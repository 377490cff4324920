// Package s3test starts real S3 servers on loopback for tests, and puts faults between them and their clients.
package s3test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"assay/internal/lib/testenv"
)

// What every server here has. The key has the form that Garage asks for.
const (
	Bucket = "assay"
	Store  = "s3://" + Bucket + "/team/runs"
	KeyID  = "GK000000000000000000000001"
	Secret = "5ec2e70000000000000000000000000000000000000000000000000000000001"
	region = "us-east-1"
)

// Server is an endpoint that has Bucket.
type Server struct{ URL string }

// Env has the variables that lead a client to the server, and to nothing else.
func (s Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_ACCESS_KEY_ID=" + KeyID, "AWS_SECRET_ACCESS_KEY=" + Secret,
		"AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_REGION=" + region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Use sets Env for the rest of the test, and returns Store.
func (s Server) Use(t testing.TB) string {
	for _, entry := range s.Env() {
		name, value, _ := strings.Cut(entry, "=")
		// Some clients take an empty variable for a setting.
		if t.Setenv(name, value); value == "" {
			_ = os.Unsetenv(name)
		}
	}
	return Store
}

// Client reaches the server as another tool would.
func (s Server) Client() *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &s.URL, UsePathStyle: true, Region: region, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(KeyID, Secret, ""),
	})
}

// program is the path of something that .ci/setup/70-s3.sh installs. Without it the test is skipped.
func program(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(testenv.Need(t, "ASSAY_S3", "real S3 servers"), name)
}

// MinIO is the command of a server that keeps its objects in a folder.
func MinIO(t testing.TB, address, dir string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program(t, "minio"), "server", filepath.Join(dir, "objects"), "--address", address, "--certs-dir", filepath.Join(dir, "certs"), "--quiet")
	cmd.Env = []string{"HOME=" + dir, "MINIO_ROOT_USER=" + KeyID, "MINIO_ROOT_PASSWORD=" + Secret, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
	return cmd
}

// Start runs MinIO, with an empty bucket, until the test ends.
func Start(t testing.TB) Server {
	t.Helper()
	address := freeAddress(t)
	launch(t, MinIO(t, address, t.TempDir()))
	s := Server{"http://" + address}
	s.MakeBucket(t)
	return s
}

// MakeBucket waits for a new server to answer, and makes Bucket.
func (s Server) MakeBucket(t testing.TB) {
	t.Helper()
	eventually(t, func() error {
		_, err := s.Client().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(Bucket)})
		return err
	})
}

// StartGarage is Start for a server that takes a conditional write for a plain one.
func StartGarage(t testing.TB) Server {
	t.Helper()
	binary, dir, address, rpc := program(t, "garage"), t.TempDir(), freeAddress(t), freeAddress(t)
	config := filepath.Join(dir, "garage.toml")
	if err := os.WriteFile(config, fmt.Appendf(nil, `
metadata_dir = "%[1]s/meta"
data_dir = "%[1]s/data"
db_engine = "sqlite"
replication_factor = 1
rpc_bind_addr = %[2]q
rpc_public_addr = %[2]q
rpc_secret = %[3]q
[s3_api]
s3_region = %[4]q
api_bind_addr = %[5]q
`, dir, rpc, Secret, region, address), 0o600); err != nil {
		t.Fatal(err)
	}
	launch(t, exec.Command(binary, "-c", config, "server"))
	garage := func(args ...string) (printed string) {
		eventually(t, func() error {
			out, err := exec.CommandContext(t.Context(), binary, append([]string{"-c", config}, args...)...).Output()
			if failure, ok := errors.AsType[*exec.ExitError](err); ok {
				err = fmt.Errorf("garage %s: %s", args[0], failure.Stderr)
			}
			printed = string(out)
			return err
		})
		return printed
	}
	node, _, _ := strings.Cut(garage("node", "id", "-q"), "@")
	garage("layout", "assign", "-z", "here", "-c", "1G", node)
	garage("layout", "apply", "--version", "1")
	garage("key", "import", "--yes", KeyID, Secret)
	garage("key", "allow", "--create-bucket", KeyID)
	s := Server{"http://" + address}
	s.MakeBucket(t)
	return s
}

// launch ends a server when the test does, even by a crash: the shell's input then closes.
func launch(t testing.TB, server *exec.Cmd) {
	t.Helper()
	shell := exec.Command("/bin/sh", append([]string{"-c", `"$@" & read -r _; kill -9 $!; wait`, "sh"}, server.Args...)...)
	shell.Env = server.Env
	input, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = input.Close(), shell.Wait() })
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func eventually(t testing.TB, try func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Since(began) > 2*time.Minute {
			t.Fatalf("the S3 server did not come up: %v", err)
		}
	}
}
