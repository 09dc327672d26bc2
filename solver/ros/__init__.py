"""The ROS 2 node. Nothing else imports `rclpy`, which comes with the user's ROS."""
