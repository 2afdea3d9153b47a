# shipping CENTS prints the cost of shipping an order of that many cents.
shipping() {
  echo 495
}
