"""Print the OpenAPI document, from which the browser's client is generated."""

import json

from pathal.api.app import create_api

if __name__ == "__main__":
    print(json.dumps(create_api(with_demo=True).openapi(), indent=1))
