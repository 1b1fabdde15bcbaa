apiVersion: v2
name: pmc-exporter
description: CPU performance counters and NIC statistics of every node, pod and container
version: 0.2.0
appVersion: 0.2.0
