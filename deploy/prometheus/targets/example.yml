# Put your own nodes here, such as node001 or node002:10762. The labels go on all their series.
- targets: [localhost]
  labels: {rack: a1}
