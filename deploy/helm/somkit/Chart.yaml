apiVersion: v2
name: somkit
description: Trains and serves self-organizing maps, LVQ classifiers and reducers
version: 0.1.0
appVersion: 0.1.0
