<hosts><host><name>a, b</name><timeout>60</timeout></host></hosts>
