import subprocess


def self_signed(folder):
    """A (certificate, key) pair of files for 127.0.0.1."""
    files = folder / "camera.crt", folder / "camera.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files
