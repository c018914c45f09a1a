{"ops": {"negate": {"inputs": {"x": "f32[]"}, "outputs": ["y"], "body": "y = -x"}}}
