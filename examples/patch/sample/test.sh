. ./shipping.sh

status=0
expect() {
  got=$(shipping "$1")
  if [ "$got" != "$2" ]; then
    echo "shipping $1 printed $got, want $2"
    status=1
  fi
}

expect 100 495
expect 4999 495
expect 5000 0
expect 12000 0
exit $status
