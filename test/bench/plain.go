package main

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/test/lab/etcdbin"
	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/rig"
)

//go:embed plain.yaml
var plainMember string

// plainObjects are a cluster of three that needs no operator.
func plainObjects(c *rig.Cluster) ([]*unstructured.Unstructured, error) {
	member, err := template.New("plain.yaml").Parse(plainMember)
	if err != nil {
		return nil, err
	}
	var peers []string
	for n := range members {
		peers = append(peers, fmt.Sprintf("%s=http://%[1]s.%s.svc:2380", c.Seat(n), c.Namespace))
	}
	var objects []*unstructured.Unstructured
	for n := range members {
		var text strings.Builder
		err := member.Execute(&text, map[string]string{
			"Namespace": c.Namespace, "Name": c.Name, "Seat": c.Seat(n),
			"Image": image.EtcdTag(etcdbin.Default), "Peers": strings.Join(peers, ","),
		})
		if err != nil {
			return nil, err
		}
		for document := range strings.SplitSeq(text.String(), "\n---\n") {
			object := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(document), object); err != nil {
				return nil, fmt.Errorf("plain.yaml: %w", err)
			}
			object.SetNamespace(c.Namespace)
			objects = append(objects, object)
		}
	}
	return objects, nil
}
